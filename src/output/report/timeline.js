// The timeline. Each lane is sorted by time, so a redraw costs the same at any zoom.

const GUTTER = 104;
const RULER = 22;
const ROW = 22;
const MOST_GROUP_ROWS = 5;
const SHADES = { submitted: 0.35, waiting: 0.6, running: 1 };

class Lane {
  constructor(title, shade, describe, label, colour) {
    Object.assign(this, { title, shade, describe, label, colour, starts: [], ends: [], items: [] });
  }

  /** A span that would overlap the one before is cut to start after it. */
  add(start, end, item) {
    const from = Math.max(start, this.ends.at(-1) ?? 0);
    this.starts.push(from);
    this.ends.push(Math.max(end, from));
    this.items.push(item);
  }

  /** Extends the last span if it is of the same thing, and else adds one. */
  join(start, end, item, joins) {
    if (joins && this.items.at(-1) === item) this.ends[this.ends.length - 1] = Math.max(end, this.ends.at(-1));
    else this.add(start, end, item);
  }

  firstAfter(time, from = 0) {
    return firstWhere(this.ends.length, (index) => this.ends[index] >= time, from);
  }
}

class Timeline {
  constructor(canvas, data) {
    Object.assign(this, { canvas, data, colouring: "context", marked: -1, scheduled: false });
    this.end = Math.max(data.frames.at(-1).end, 1);
    this.view = [0, this.end];
    this.buildLanes();
    canvas.style.height = `${RULER + (this.lanes.length + 1) * ROW}px`;
    this.listen();
  }

  /** When a record was submitted, when its call returned, and when its work started and ended. */
  times(index) {
    const { cpuStart, cpu, queued, gpu, tickNs } = this.data;
    const [called, ran] = [cpuStart[index], cpuStart[index] + Math.max(queued[index], 0)];
    return [called, called + Math.max(cpu[index], 0), ran, ran + Math.max(gpu[index], 0)].map((ticks) => ticks * tickNs);
  }

  describeCall(index) {
    const { data } = this;
    const [called, returned, ran, done] = this.times(index);
    const named = (title, column) => data.names[column[index]] && `${title} ${data.names[column[index]]}`;
    return [
      `${data.call[index]} ${data.names[data.function[index]]}`,
      named("Program", data.program),
      named("Pass", data.pass),
      `Submitted at ${asTime(called)}${data.cpu[index] < 0 ? "" : `, in ${asTime(returned - called)}`}`,
      data.gpu[index] >= 0 && `Waited ${asTime(Math.max(ran - returned, 0))}, ran ${done > ran ? asTime(done - ran) : `under ${data.tickNs} ns`}${data.shared[index] ? " (its share of a span)" : ""}`,
      data.pixels[index] >= 0 && `${data.pixels[index]} pixels`,
    ];
  }

  buildLanes() {
    const { data } = this;
    const hue = (number) => (220 + number * 137.5) % 360;
    const span = (name) => (item, time) => [name(item), asTime(time)];
    const [frameName, passName, groupName] = [(index) => `Frame ${data.frames[index].number}`, (index) => data.names[index], (index) => data.groups[index].name];
    const frames = new Lane("Frames", SHADES.submitted, span(frameName), frameName, () => null);
    data.frames.forEach((frame, index) => frames.add(frame.start, frame.end, index));
    const passes = new Lane("Passes", SHADES.waiting, span(passName), passName, hue);
    const groups = Array.from({ length: MOST_GROUP_ROWS }, (_, depth) => new Lane(depth ? "" : "Groups", SHADES.submitted, span(groupName), groupName, hue));
    const paths = [];
    data.groups.forEach((group, index) => paths.push([...(paths[group.parent] ?? []), index]));

    const contexts = new Map();
    const lowest = data.context.reduce((least, context) => Math.min(least, context), Infinity);
    const colour = (index) => hue(this.colouring === "context" ? data.context[index] - lowest : data[this.colouring][index]);
    const callLane = (title, shade, label) => new Lane(title, shade, (index) => this.describeCall(index), label, colour);
    const functionName = (index) => data.names[data.function[index]];
    this.busy = new Lane();
    let [frame, last, lastInPass] = [0, {}, {}];
    data.call.forEach((_, index) => {
      const context = data.context[index];
      if (!contexts.has(context)) {
        const drawn = (item) => data.names[data.program[item]] || functionName(item);
        contexts.set(context, [callLane(`Context ${context} CPU`, SHADES.submitted, functionName), callLane("waiting", SHADES.waiting, () => ""), callLane(`Context ${context} GPU`, SHADES.running, drawn)]);
      }
      const [[cpu, queue, gpu], [called, returned, ran, done]] = [contexts.get(context), this.times(index)];
      if (data.cpu[index] >= 0) cpu.add(called, returned, index);
      if (data.gpu[index] < 0) return;
      if (ran > returned) queue.add(returned, ran, index);
      gpu.add(ran, done, index);
      this.busy.add(ran, done, index);
      while (called >= data.frames[frame + 1]?.start) frame++;
      const path = paths[data.group[index]] ?? [];
      path.slice(0, MOST_GROUP_ROWS).forEach((group, depth) => groups[depth].join(ran, done, group, last.path?.[depth] === group));
      last = { path };
      if (data.names[data.pass[index]]) {
        passes.join(ran, done, data.pass[index], lastInPass.frame === frame);
        lastInPass = { frame };
      }
    });
    let total = 0;
    this.busyBefore = this.busy.starts.map((start, index) => (total += this.busy.ends[index] - start) - (this.busy.ends[index] - start));
    this.busyBefore.push(total);
    this.lanes = [frames, ...groups, passes, ...[...contexts.values()].flat()].filter((lane) => lane.items.length);
  }

  /** How long the GPU has been busy by a moment. */
  busyUntil(time) {
    const index = this.busy.firstAfter(time);
    return this.busyBefore[index] + Math.max(time - (this.busy.starts[index] ?? time), 0);
  }

  timeAt(x) {
    return this.view[0] + ((x - GUTTER) / (this.canvas.clientWidth - GUTTER)) * (this.view[1] - this.view[0]);
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, 2000), this.end);
    const start = Math.min(Math.max((from + to - length) / 2, 0), this.end - length);
    this.view = [start, start + length];
    this.canvas.dataset.view = this.view.map(Math.round).join(" ");
    this.redraw();
  }

  zoom(factor, about = (this.view[0] + this.view[1]) / 2) {
    this.show(...this.view.map((time) => about + (time - about) * factor));
  }

  pan(time) {
    this.show(...this.view.map((edge) => edge + time));
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.pan(this.timeAt(event.deltaX) - this.timeAt(0));
      this.zoom(Math.exp(event.deltaY / 400), this.timeAt(event.offsetX));
    }, { passive: false });
    let held = null;
    canvas.addEventListener("pointerdown", (event) => {
      held = event.clientX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => (held = null));
    canvas.addEventListener("pointerleave", (event) => showTip(event));
    canvas.addEventListener("pointermove", (event) => {
      if (held !== null) {
        this.pan(this.timeAt(held) - this.timeAt(event.clientX));
        held = event.clientX;
      }
      showTip(event, held === null && this.describeAt(event.offsetX, event.offsetY));
    });
    canvas.addEventListener("keydown", (event) => {
      const step = (this.view[1] - this.view[0]) / 5;
      const action = { ArrowLeft: () => this.pan(-step), ArrowRight: () => this.pan(step), ArrowUp: () => this.zoom(0.5), ArrowDown: () => this.zoom(2) }[event.key];
      if (action) {
        event.preventDefault();
        action();
      }
    });
  }

  describeAt(x, y) {
    const row = Math.floor((y - RULER) / ROW);
    const [early, late] = [this.timeAt(x - 2), this.timeAt(x + 2)];
    if (x < GUTTER) return null;
    if (row === this.lanes.length) return [`GPU busy ${Math.round((100 * (this.busyUntil(late) - this.busyUntil(early))) / (late - early))}%`];
    const lane = this.lanes[row];
    const index = [this.timeAt(x), early].map((time) => lane?.firstAfter(time)).find((found) => lane?.starts[found] <= late);
    return index === undefined ? null : lane.describe(lane.items[index], lane.ends[index] - lane.starts[index]);
  }

  redraw() {
    if (this.scheduled) return;
    this.scheduled = true;
    requestAnimationFrame(() => {
      this.scheduled = false;
      this.draw();
    });
  }

  draw() {
    const { context, width, height } = freshContext(this.canvas);
    const [ink, quiet, sunken, line] = ["ink", "quiet", "sunken", "line"].map(themed);
    const [from, to] = this.view;
    const scale = (width - GUTTER) / (to - from);
    const xOf = (time) => Math.min(Math.max(GUTTER + (time - from) * scale, GUTTER), width);
    [...this.lanes.map((lane) => lane.title), "GPU busy"].forEach((title, row) => {
      context.fillStyle = sunken;
      context.fillRect(GUTTER, RULER + row * ROW, width - GUTTER, ROW - 2);
      context.fillStyle = quiet;
      context.fillText(title, 0, RULER + (row + 0.5) * ROW - 1);
    });
    const rough = 110 / scale;
    const tick = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    const decimals = Math.max(0, Math.ceil(6 - Math.log10(tick) - 1e-9));
    for (let time = Math.ceil(from / tick) * tick; time < to; time += tick) {
      context.fillStyle = line;
      context.fillRect(xOf(time), 4, 1, height);
      context.fillStyle = quiet;
      context.fillText(`${(time / 1e6).toFixed(decimals)} ms`, xOf(time) + 4, 10);
    }
    this.lanes.forEach((lane, row) => {
      const y = RULER + row * ROW;
      for (let index = lane.firstAfter(from); lane.starts[index] < to; ) {
        const [left, item] = [xOf(lane.starts[index]), lane.items[index]];
        const wide = Math.max(xOf(lane.ends[index]) - left, 1);
        const hue = lane.colour(item);
        context.globalAlpha = lane.shade;
        context.fillStyle = hue === null ? quiet : `hsl(${hue} 62% 46%)`;
        context.fillRect(left, y, wide > 4 ? wide - 1 : wide, ROW - 2);
        context.globalAlpha = 1;
        if (wide > 36) {
          const [label, room] = [lane.label(item), Math.floor((wide - 8) / 6.4)];
          context.fillStyle = lane.shade === SHADES.running ? "#fff" : ink;
          context.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label, left + 4, y + ROW / 2 - 1);
        }
        // Whatever else ends within this pixel would not show.
        index = lane.firstAfter(from + (left + wide - GUTTER) / scale, index + 1);
      }
    });
    context.fillStyle = themed("accent");
    for (let x = GUTTER; x < width; x++) {
      const tall = (ROW - 2) * scale * (this.busyUntil(this.timeAt(x + 1)) - this.busyUntil(this.timeAt(x)));
      context.fillRect(x, height - 2 - tall, 1, tall);
    }
    if (this.marked >= 0) {
      const [called, returned, , done] = this.times(this.marked);
      context.strokeStyle = themed("alarm");
      context.strokeRect(xOf(called) - 1.5, RULER - 1.5, xOf(Math.max(done, returned)) - xOf(called) + 3, height - RULER);
    }
  }
}
