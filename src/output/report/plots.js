// A plot by frame for each quantity.

const QUANTITIES = [
  ["time", "Frame time", asTime],
  ["calls", "Calls", asCount],
  ["draws", "Draws", asCount],
  ["vertices", "Vertices", asCount],
  ["triangles", "Triangles", asCount],
  ["pixels", "Pixels", asCount],
  ["overdraw", "Overdraw", (times) => `${asCount(times)}×`],
  ["bytes", "Bytes uploaded", asBytes],
  ["texels", "Texels uploaded", asCount],
  ["memory", "Memory", asBytes],
];

class Plot {
  constructor(data, [key, title, format], open) {
    Object.assign(this, { data, key, title, format, asRate: false, opened: -1 });
    [this.name, this.top, this.canvas] = [element("b"), element("span", "", "quiet"), element("canvas")];
    const caption = element("figcaption");
    caption.append(this.name, this.top);
    this.figure = element("figure");
    this.figure.append(caption, this.canvas);
    const indexAt = (event) => Math.min(Math.floor((event.offsetX / this.canvas.clientWidth) * data.frames.length), data.frames.length - 1);
    this.canvas.addEventListener("click", (event) => open(indexAt(event)));
    this.canvas.addEventListener("pointerleave", (event) => showTip(event));
    this.canvas.addEventListener("pointermove", (event) => {
      const index = Math.max(0, indexAt(event));
      showTip(event, [`Frame ${data.frames[index].number}`, this.label(this.value(index))]);
    });
  }

  value(index) {
    const value = this.data.frames[index][this.key];
    return this.asRate ? 1e9 / Math.max(value, 1) : value;
  }

  label(value) {
    if (value === null) return "not measured";
    return this.asRate ? `${asCount(value)} fps` : this.format(value);
  }

  draw() {
    const { context, width, height } = freshContext(this.canvas);
    const { frames, loading } = this.data;
    const values = frames.map((_, index) => this.value(index));
    // Loading frames and rare spikes would flatten all the others, so they may run off the top.
    const steady = values.slice(loading).map(Number).sort((one, other) => one - other);
    const top = Math.min(steady.at(-1), 3 * steady[Math.floor(0.95 * steady.length)] || Infinity) || values.reduce((most, value) => Math.max(most, value), 0);
    this.name.textContent = this.asRate ? "Frames a second" : this.title;
    this.top.textContent = values.every((value) => value === null) ? "not measured" : `top ${this.label(top)}`;
    const [accent, faint, alarm] = ["accent", "faint", "alarm"].map(themed);
    const step = width / frames.length;
    const bar = (index, colour, least) => {
      const tall = Math.min((values[index] ?? 0) / (top || 1), 1) * (height - 1);
      context.fillStyle = colour;
      context.fillRect(Math.floor(index * step), height - 1 - tall, Math.max(step > 5 ? step - 1.5 : Math.ceil(step), least), tall);
    };
    frames.forEach((_, index) => bar(index, index < loading ? faint : accent, 1));
    if (this.opened >= 0) bar(this.opened, alarm, 3);
    context.fillStyle = themed("line");
    context.fillRect(0, height - 1, width, 1);
  }
}
