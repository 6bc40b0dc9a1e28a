// Numbers as people read them, and the little that every part of a page needs.
// A page's scripts are joined into one module, in the order that its Rust module gives.

/** As `Cell` does it in Rust, so that a figure reads the same wherever it was worked out. */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const isWhole = Math.abs(value) >= 99.95 || (unit === 0 && Number.isInteger(value));
  return value.toFixed(isWhole ? 0 : 1 + (Math.abs(value) < 9.995)) + units[unit];
}

const asTime = (nanoseconds) => scaled(nanoseconds, 1000, [" ns", " µs", " ms", " s"]);
const asNumber = (number) => scaled(number, 1000, ["", "k", "M", "G", "T"]);
const asCount = (count) => (count < 100000 ? String(count) : asNumber(count));
const asBytes = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB"]);
const asShare = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${asCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `tag` may be followed by classes, as in "p.quiet". Children that are false or missing are left out. */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const link = (href, text) => (href ? Object.assign(element("a", text), { href }) : text);
const button = (text, onclick) => Object.assign(element("button", text), { onclick });
const panel = (title, ...children) => element("div.panel", element("h2", title), children);
const joined = (parts, separator) => parts.filter(Boolean).flatMap((part, index) => (index ? [separator, part] : [part]));

/** The contents of an element that holds gzip in base 64. */
function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/** Clears a canvas, and gives a context that draws in CSS pixels. */
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

/** Shows lines of text beside the pointer, or with none hides them. */
function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (lines) {
    tip.textContent = lines.filter(Boolean).join("\n");
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  }
}

/** The first index from `low` at which `reached` holds. It must hold for all after that. */
function firstWhere(length, reached, low = 0) {
  for (let high = length; low < high; ) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

