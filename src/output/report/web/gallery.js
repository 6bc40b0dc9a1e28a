// The view of the render targets and the textures.

const GALLERY_KINDS = { "": "all", target: "render targets", rendered: "textures that are drawn to", loaded: "loaded textures" };
const GALLERY_ORDERS = { time: "time", bytes: "memory", name: "name" };

function galleryView() {
  const phase = phaseNames[0];
  const rows = recordsOfPhase(phase);
  const timesBy = (kind, chosen) => new Map(partsBy(kind, chosen).map((part) => [part.number, part.time]));
  const times = { pass: timesBy("pass", rows), texture: timesBy("texture", rows.filter((row) => records.isDraw[row])) };
  const kind = address.get("gallery") in GALLERY_KINDS ? address.get("gallery") : "";
  const order = address.get("order") in GALLERY_ORDERS ? address.get("order") : "time";
  const items = data.gallery.filter((item) => !kind || item.kind === kind).map((item) => ({ ...item, time: times[item.subject[0]].get(item.subject[1]) }));
  items.sort((one, other) => (order === "name" ? collator.compare(one.name, other.name) : (other[order] ?? 0) - (one[order] ?? 0)));

  const href = (item) => `#${item.subject.join("=")}`;
  const count = element("span.quiet.count");
  const body = element("div");
  const filter = filterBox("filter", fill);
  function fill() {
    const matches = matcher(filter.value);
    const matching = items.filter((item) => matches([item.name, item.facts]));
    const shown = matching.filter((item) => hasImage(item.picture));
    const others = matching.filter((item) => !hasImage(item.picture));
    const cards = shown.map((item) => card(item.picture, item.name, href(item), item.facts, item.time && `${asTime(item.time)} on the ${CLOCK}`));
    const lines = others.map((item) => element("p", link(href(item), item.name), element("span.quiet", ` ${item.facts}. ${whyEmpty(item.picture)}.`)));
    const rest = element("details", element("summary", `${others.length} with no picture to show`), lines);
    rest.open = !shown.length;
    rest.hidden = !others.length;
    count.textContent = `${matching.length} of ${items.length} match. Times are over ${PHASES[phase].words}.`;
    body.replaceChildren(element("div.cards", cards), rest);
  }
  fill();
  const controls = [chooser("Show", "gallery", GALLERY_KINDS, kind), chooser("By", "order", GALLERY_ORDERS, order), filter, count];
  return [element("div.panel", element("div.bar", element("h2", "Gallery"), controls), body)];
}

