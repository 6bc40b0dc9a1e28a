// Joins the parts of the page together.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

async function unpack() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const column of [data.call, data.cpuStart]) {
    for (let index = 1; index < column.length; index++) column[index] += column[index - 1];
  }
  return data;
}

function sortBy(header) {
  const table = header.closest("table");
  const isText = header.classList.contains("text");
  const ascending = header.ariaSort ? header.ariaSort === "descending" : isText;
  all("th", table).forEach((other) => (other.ariaSort = null));
  header.ariaSort = ascending ? "ascending" : "descending";
  const cell = (row) => row.cells[header.cellIndex];
  const number = (row) => Number(cell(row).dataset.value ?? -1);
  const order = (one, other) => (isText ? cell(one).textContent.localeCompare(cell(other).textContent, "en", { numeric: true }) : number(one) - number(other));
  table.tBodies[0].append(...all("tbody tr", table).sort((one, other) => (ascending ? order(one, other) : order(other, one))));
}

function showTable(key) {
  all(".tabs button").forEach((tab) => (tab.ariaPressed = String(tab.dataset.table === key)));
  all("#tables table").forEach((table) => (table.parentElement.hidden = table.dataset.table !== key));
  byId("sources").hidden = key !== "programs" || !all("#sources details").length;
}

function setUpTables() {
  all(".grid th").forEach((header) => header.addEventListener("click", () => sortBy(header)));
  all(".tabs button").forEach((tab) => tab.addEventListener("click", () => showTable(tab.dataset.table)));
  showTable("passes");
  byId("filter").addEventListener("input", ({ target }) => {
    const matches = (node) => node.textContent.toLowerCase().includes(target.value.toLowerCase());
    all("#tables tbody tr, #sources details").forEach((row) => (row.hidden = !matches(row)));
  });
}

/** Shows the pictures of a frame, if the report has them. */
function showPictures(number) {
  const isIt = (node) => node.dataset.frame === String(number);
  if (!all(".frame").some(isIt)) return false;
  all(".frame").forEach((frame) => (frame.hidden = !isIt(frame)));
  all(".choices button").forEach((choice) => (choice.ariaPressed = String(isIt(choice))));
  return true;
}

function start(data) {
  const timeline = new Timeline(byId("lanes"), data);
  const plots = QUANTITIES.map((quantity) => new Plot(data, quantity, (index) => openFrame(index, true)));
  byId("plots").append(...plots.map((plot) => plot.figure));
  const draw = () => {
    plots.forEach((plot) => plot.draw());
    timeline.redraw();
  };

  function callButton(index) {
    const name = data.names[data.program[index]] || data.names[data.function[index]];
    const button = element("button", `${data.call[index]} (${name}, ${asTime(data.gpu[index] * data.tickNs)})`);
    button.addEventListener("click", () => openCall(index));
    return button;
  }

  function openFrame(index, scroll) {
    const frame = data.frames[index];
    const margin = (frame.end - frame.start) / 40;
    const recordAt = (time) => firstWhere(data.call.length, (record) => (data.cpuStart[record] + 1) * data.tickNs > time);
    const [first, end] = [recordAt(frame.start), recordAt(data.frames[index + 1]?.start ?? Infinity)];
    const work = Array.from({ length: end - first }, (_, offset) => first + offset).filter((record) => data.gpu[record] >= 0);
    const costliest = element("span", work.length ? " Costliest: " : "", "calls");
    costliest.append(...work.sort((one, other) => data.gpu[other] - data.gpu[one]).slice(0, 3).map(callButton));
    const pictured = showPictures(frame.number) ? " Its pictures are below." : "";
    const draws = frame.draws === null ? "" : `, ${frame.draws} draws`;
    byId("opened").replaceChildren(element("b", `Frame ${frame.number}`), `: ${asTime(frame.time)}, ${frame.calls} calls${draws}.${pictured}`, costliest);
    plots.forEach((plot) => (plot.opened = index));
    timeline.marked = -1;
    timeline.show(frame.start - margin, frame.end + margin);
    draw();
    if (scroll) byId("timeline").scrollIntoView();
  }

  function openCall(index) {
    const [called, returned, , done] = timeline.times(index);
    openFrame(Math.max(firstWhere(data.frames.length, (frame) => data.frames[frame].start > called + data.tickNs) - 1, 0), true);
    const length = Math.max(done, returned) - called + 5000;
    timeline.marked = index;
    timeline.show(called - 2 * length, called + 3 * length);
  }

  for (const button of all("[data-call]")) {
    // A call that does no GPU work has no record, and the next that does is near it.
    const index = data.call.findIndex((call) => call >= Number(button.dataset.call));
    button.disabled = index < 0;
    button.addEventListener("click", () => openCall(index));
  }
  const indexOf = (choice) => data.frames.findIndex((frame) => String(frame.number) === choice.dataset.frame);
  all(".choices button").forEach((choice) => choice.addEventListener("click", () => openFrame(indexOf(choice), false)));
  byId("rate").addEventListener("change", ({ target }) => {
    plots[0].asRate = target.checked;
    draw();
  });
  byId("colouring").addEventListener("change", ({ target }) => {
    timeline.colouring = target.value;
    draw();
  });
  byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
  byId("zoom-all").addEventListener("click", () => timeline.show(0, timeline.end));
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  openFrame(indexOf(all(".choices button")[0]), false);
}

setUpTables();
start(await unpack());
document.body.dataset.ready = "yes";
