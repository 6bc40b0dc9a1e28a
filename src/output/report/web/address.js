// The address holds the view, so that it can be sent, and Back and reload work.

const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),

  /** The present address with some parts changed, or with null taken out. */
  with(changes) {
    const parts = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) parts.delete(name);
      else parts.set(name, value);
    }
    return `#${parts}`;
  },

  /** For a change that is on show already. One that is not a step is left out of the history. */
  note(changes, isStep) {
    history[isStep ? "pushState" : "replaceState"](null, "", this.with(changes));
  },

  go(hash, isStep = true) {
    location[isStep ? "assign" : "replace"](hash);
  },
};

/** A list whose choice is a part of the address. `options` has a text for each value. */
function chooser(title, name, options, chosen) {
  const select = element("select", Object.entries(options).map(([value, text]) => Object.assign(element("option", text), { value })));
  select.name = name;
  select.value = chosen;
  select.onchange = () => address.go(address.with({ [name]: select.value }));
  return element("label", `${title} `, select);
}

function filterBox(name, changed) {
  const box = Object.assign(element("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter", value: address.get(name) ?? "" });
  box.oninput = () => {
    address.note({ [name]: box.value || null }, false);
    changed();
  };
  return box;
}

/** A test that each word of a filter is within one of a row's texts. */
function matcher(filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (texts) => words.every((word) => texts.some((text) => text.toLowerCase().includes(word)));
}

