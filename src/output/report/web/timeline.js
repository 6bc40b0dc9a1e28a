// The timeline. Each lane is sorted by time, so a redraw costs the same at any zoom.

const GUTTER = 104;
const RULER = 22;
const ROW = 22;
const MOST_GROUP_ROWS = 5;
const HITCH_HUE = 15;
/** A pointer that has moved less than this has clicked. */
const LEAST_DRAG = 5;
const SHADES = { submitted: 0.35, waiting: 0.6, running: 1 };

class Lane {
  constructor(title, shade, describe, label, colour, href) {
    Object.assign(this, { title, shade, describe, label, colour, href, starts: [], ends: [], items: [] });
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
  constructor(canvas) {
    Object.assign(this, { canvas, colouring: "pass", frame: -1, marked: -1, scheduled: false });
    this.end = Math.max(frames.at(-1).end, 1);
    this.view = [0, this.end];
    this.buildLanes();
    canvas.style.height = `${RULER + (this.lanes.length + 1) * ROW}px`;
    this.listen();
  }

  /** When a record was submitted, when its call returned, and when its work started and ended. */
  times(record) {
    const { cpuStart, cpu, queued, cost, tickNs } = records;
    const called = cpuStart[record] * tickNs;
    const ran = called + Math.max(queued[record], 0) * tickNs;
    return [called, called + Math.max(cpu[record], 0) * tickNs, ran, ran + (records.isGpuTime ? Math.max(cost[record], 0) : 0)];
  }

  /** Marks a record, or with -1 none. The view moves only if it does not have that in it. */
  select(index, record) {
    const { start, end } = frames[index];
    const [called, returned, , done] = record < 0 ? [] : this.times(record);
    const isInView = called < this.view[1] && Math.max(done, returned) > this.view[0];
    if (this.frame < 0 || (record < 0 ? index !== this.frame : !isInView)) this.show(start - (end - start) / 40, end + (end - start) / 40);
    this.frame = index;
    this.marked = record;
  }

  buildLanes() {
    const hue = (number) => (220 + number * 137.5) % 360;
    const subjectLane = (title, shade, kind) =>
      new Lane(title, shade, (number) => [subjects[kind][number].name], (number) => subjects[kind][number].name, hue, (number) => `#${kind}=${number}`);
    const frameName = (index) => `Frame ${frames[index].number}${frames[index].hitch ? ", a hitch" : ""}`;
    const frameHue = (index) => (frames[index].hitch ? HITCH_HUE : index === this.frame ? hue(0) : null);
    const frameLane = new Lane("Frames", SHADES.submitted, (index) => [frameName(index), asTime(frames[index].time)], frameName, frameHue, (index) => `#frame=${frames[index].number}`);
    frames.forEach((frame, index) => frameLane.add(frame.start, frame.end, index));
    const passes = subjectLane("Passes", SHADES.waiting, "pass");
    const groups = Array.from({ length: MOST_GROUP_ROWS }, (_, depth) => subjectLane(depth ? "" : "Groups", SHADES.submitted, "group"));
    const paths = [];
    records.groupParents.forEach((parent, index) => paths.push([...(paths[parent] ?? []), index].slice(0, MOST_GROUP_ROWS)));

    const functionName = (record) => nameOf("function", record);
    const drawn = (record) => nameOf("program", record) || functionName(record);
    const describe = (record) => [`${records.call[record]} ${functionName(record)}`, nameOf("program", record), costOf(record) !== null && `${asTime(costOf(record))} on the ${CLOCK}`];
    const callLane = (title, shade, label) => new Lane(title, shade, describe, label, (record) => hue(records[this.colouring][record]), (record) => `#call=${records.call[record]}`);
    const contexts = new Map();
    this.busy = new Lane();
    frames.forEach((frame, index) => {
      let lastPath = [];
      let hasPass = false;
      for (let record = frame.first; record < firstRecord(index + 1); record++) {
        const context = records.context[record];
        if (!contexts.has(context)) {
          contexts.set(context, [callLane(`Context ${context} CPU`, SHADES.submitted, functionName), callLane("waiting", SHADES.waiting, () => ""), callLane(`Context ${context} GPU`, SHADES.running, drawn)]);
        }
        const [cpu, queue, gpu] = contexts.get(context);
        const [called, returned, ran, done] = this.times(record);
        if (records.cpu[record] >= 0) cpu.add(called, returned, record);
        if (!records.isGpuTime || records.cost[record] < 0) continue;
        if (ran > returned) queue.add(returned, ran, record);
        gpu.add(ran, done, record);
        this.busy.add(ran, done, record);
        const path = paths[records.group[record]] ?? [];
        path.forEach((group, depth) => groups[depth].join(ran, done, group, lastPath[depth] === group));
        lastPath = path;
        if (records.pass[record] >= 0) passes.join(ran, done, records.pass[record], hasPass);
        hasPass = true;
      }
    });
    this.busyBefore = [0];
    this.busy.starts.forEach((start, index) => this.busyBefore.push(this.busyBefore[index] + this.busy.ends[index] - start));
    this.lanes = [frameLane, ...groups, passes, ...[...contexts.values()].flat()].filter((lane) => lane.items.length);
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
    // A plain turn of the wheel is left to the page.
    canvas.addEventListener("wheel", (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (zooms) this.zoom(Math.exp(event.deltaY / 400), this.timeAt(event.offsetX));
      else this.pan(this.timeAt(event.deltaX) - this.timeAt(0));
    }, { passive: false });
    let held = null;
    let dragged = 0;
    canvas.addEventListener("pointerdown", (event) => {
      held = event.clientX;
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("lostpointercapture", () => (held = null));
    canvas.addEventListener("pointerleave", (event) => showTip(event));
    canvas.addEventListener("pointermove", (event) => {
      if (held !== null) {
        this.pan(this.timeAt(held) - this.timeAt(event.clientX));
        dragged += Math.abs(event.clientX - held);
        held = event.clientX;
      }
      const found = held === null && this.spanAt(event);
      showTip(event, found && found.lane.describe(found.item));
    });
    canvas.addEventListener("click", (event) => {
      const found = dragged < LEAST_DRAG && this.spanAt(event);
      if (found) address.go(found.lane.href(found.item));
    });
    canvas.addEventListener("keydown", (event) => {
      const move = (direction) => (event.shiftKey ? this.pan((direction * (this.view[1] - this.view[0])) / 5) : this.step(direction));
      const action = { ArrowLeft: () => move(-1), ArrowRight: () => move(1), "+": () => this.zoom(0.5), "-": () => this.zoom(2) }[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
  }

  step(direction) {
    const record = this.marked < 0 ? frames[this.frame].first : this.marked + direction;
    if (record in records.call) address.go(`#call=${records.call[record]}`, this.marked < 0);
  }

  spanAt({ offsetX: x, offsetY: y }) {
    const lane = x >= GUTTER && this.lanes[Math.floor((y - RULER) / ROW)];
    if (!lane) return null;
    const index = [x, x - REACH].map((place) => lane.firstAfter(this.timeAt(place))).find((found) => lane.starts[found] <= this.timeAt(x + REACH));
    return index === undefined ? null : { lane, item: lane.items[index] };
  }

  redraw() {
    if (this.scheduled) return;
    this.scheduled = true;
    requestAnimationFrame(() => {
      this.scheduled = false;
      if (this.canvas.clientWidth) this.draw();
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
    context.fillStyle = themed("alarm");
    for (const frame of frames.filter((each) => each.hitch && each.end > from && each.start < to)) {
      context.fillRect(xOf(frame.start), RULER - 4, Math.max(xOf(frame.end) - xOf(frame.start), 3), 4);
    }
    if (this.marked >= 0) {
      const [called, returned, , done] = this.times(this.marked);
      context.strokeStyle = themed("alarm");
      context.strokeRect(xOf(called) - 1.5, RULER - 1.5, xOf(Math.max(done, returned)) - xOf(called) + 3, height - RULER);
    }
  }
}

