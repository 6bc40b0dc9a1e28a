// Numbers as people read them, and the little that every canvas needs.
// The four scripts are joined into one module, in the order of `mod.rs`.

function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  return `${Number(value.toPrecision(3))}${units[unit]}`;
}

const asTime = (nanoseconds) => scaled(nanoseconds, 1000, [" ns", " µs", " ms", " s"]);
const asCount = (count) => scaled(count, 1000, ["", "k", "M", "G"]);
const asBytes = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB"]);
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** Clears a canvas, and gives a context that draws in CSS pixels. */
function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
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
  const tip = document.getElementById("tip");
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
