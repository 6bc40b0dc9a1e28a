// A plot by frame for each quantity.

const QUANTITIES = [
  ["time", "Frame time", asTime],
  ["calls", "Calls", asCount],
  ["draws", "Draws", asCount],
  ["vertices", "Vertices", asCount],
  ["triangles", "Triangles", asCount],
  ["pixels", "Pixels", asCount],
  ["overdraw", "Overdraw", (times) => `${asNumber(times)}×`],
  ["bytes", "Bytes uploaded", asBytes],
  ["texels", "Texels uploaded", asCount],
  ["memory", "Memory", asBytes],
];
/** The room above the bars, for marks. */
const HEADROOM = 12;
/** Where frames are narrower than this, a click takes the tallest within it. */
const REACH = 3;

class Plot {
  /** `open` takes a frame's index, and whether that is a step to go back from. */
  constructor([key, title, format], open) {
    Object.assign(this, { key, title, format, asRate: false, opened: -1 });
    this.name = element("b");
    this.top = element("span.quiet");
    this.canvas = Object.assign(element("canvas"), { tabIndex: 0, ariaLabel: `${title} by frame. The arrow keys open frames` });
    this.figure = element("figure", element("figcaption", this.name, this.top), this.canvas);
    this.canvas.addEventListener("click", (event) => open(this.indexAt(event.offsetX), true));
    this.canvas.addEventListener("pointerleave", (event) => showTip(event));
    this.canvas.addEventListener("pointermove", (event) => {
      const index = this.indexAt(event.offsetX);
      showTip(event, [`Frame ${frames[index].number}`, this.label(this.value(index)), frames[index].hitch && `Hitch: ${frames[index].hitch[0]}`]);
    });
    this.canvas.addEventListener("keydown", (event) => {
      const index = { ArrowLeft: this.opened - 1, ArrowRight: this.opened + 1, Home: 0, End: frames.length - 1 }[event.key];
      if (!(index in frames) || event.altKey) return;
      event.preventDefault();
      open(index, this.opened < 0);
    });
  }

  indexAt(x) {
    const step = this.canvas.clientWidth / frames.length;
    const at = (place) => Math.max(0, Math.min(Math.floor(place / step), frames.length - 1));
    let best = at(x);
    for (let index = at(x - REACH); step < REACH && index <= at(x + REACH); index++) {
      if (frames[index][this.key] > 1.2 * frames[best][this.key]) best = index;
    }
    return best;
  }

  value(index) {
    const value = frames[index][this.key];
    return this.asRate ? 1e9 / Math.max(value, 1) : value;
  }

  label(value) {
    if (value === null) return "not measured";
    return this.asRate ? `${asNumber(value)} fps` : this.format(value);
  }

  draw() {
    const { context, width, height } = freshContext(this.canvas);
    const values = frames.map((_, index) => this.value(index));
    // Loading frames and rare spikes would flatten all the others, so they may run off the top.
    const steady = values.slice(records.loading).map(Number).sort((one, other) => one - other);
    const top = Math.min(steady.at(-1), 3 * steady[Math.floor(0.95 * steady.length)] || Infinity) || values.reduce((most, value) => Math.max(most, value), 0);
    this.name.textContent = this.asRate ? "Frames a second" : this.title;
    this.top.textContent = values.every((value) => value === null) ? "not measured" : `scale to ${this.label(top)}`;
    const [accent, faint, alarm, ink] = ["accent", "faint", "alarm", "ink"].map(themed);
    const step = width / frames.length;
    const tall = (index) => Math.min((values[index] ?? 0) / (top || 1), 1) * (height - 1 - HEADROOM);
    const bar = (index, colour, least) => {
      context.fillStyle = colour;
      context.fillRect(Math.floor(index * step), height - 1 - tall(index), Math.max(step > 5 ? step - 1.5 : Math.ceil(step), least), tall(index));
    };
    const mark = (index, sign, colour, drop) => {
      context.fillStyle = colour;
      context.fillText(sign, Math.max(4, Math.min((index + 0.5) * step, width - 4)), height - tall(index) - HEADROOM / 2 + drop);
    };
    frames.forEach((_, index) => bar(index, index < records.loading ? faint : accent, 1));
    if (this.opened >= 0) bar(this.opened, ink, 3);
    context.textAlign = "center";
    frames.forEach((frame, index) => {
      const isClipped = values[index] > top;
      if (isClipped) mark(index, "▲", ink, 0);
      if (frame.hitch && this.key === "time") mark(index, "●", alarm, isClipped ? HEADROOM : 0);
    });
    context.fillStyle = themed("line");
    context.fillRect(0, height - 1, width, 1);
  }
}

