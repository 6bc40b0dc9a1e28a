// Shows the view that the address names.

const plots = QUANTITIES.map((quantity) => new Plot(quantity, (index, isStep) => address.go(`#frame=${frames[index].number}`, isStep)));
const notFound = (text) => ({ name: "none", nodes: () => [panel(text, link("#", "Go to the overview"))] });
let timeline;

function chosenFrame() {
  const call = address.get("call");
  const number = address.get("frame") || data.framePictures[0]?.number || frames[0].number;
  const index = call === null ? frames.findIndex((frame) => frame.number === Number(number)) : frameOfCall(/^\d+$/.test(call) ? Number(call) : NaN);
  if (index < 0) return notFound(call === null ? `Frame ${number} was not measured` : `Call ${call} is in no frame that was measured`);
  return { name: "frame", index, call: call === null ? null : Number(call), nodes: () => frameView(index) };
}

function chosenView() {
  const has = (name) => address.get(name) !== null;
  if (has("call") || has("frame")) return chosenFrame();
  if (has("tab")) return { name: "tables", nodes: tablesView };
  if (has("gallery")) return { name: "gallery", nodes: galleryView };
  const kind = Object.keys(KINDS).find(has);
  if (!kind) return { name: "overview", nodes: () => [] };
  const number = Number(address.get(kind));
  return number in subjects[kind] ? { name: `${kind}-${number}`, nodes: () => subjectView(kind, number) } : notFound(`There is no such ${kind}`);
}

async function showSelection({ index, call }) {
  const record = call === null ? -1 : records.call.indexOf(call);
  // It takes a while to build for a long trace, and the overview has no need of it.
  timeline ??= new Timeline(byId("lanes"));
  timeline.select(index, record);
  byId("opened").replaceChildren(frameHeading(index));
  const hash = location.hash;
  const description = call === null ? element("p.quiet", "No call is selected.") : await describeCall(call, record);
  if (hash === location.hash) byId("selected").replaceChildren(description);
}

function redraw() {
  plots.filter((plot) => plot.canvas.clientWidth).forEach((plot) => plot.draw());
  timeline?.redraw();
}

async function show() {
  const view = chosenView();
  const isNew = document.body.dataset.view !== view.name;
  const focused = document.activeElement;
  document.body.dataset.view = view.name;
  all("[data-views]").forEach((part) => (part.hidden = !part.dataset.views.split(" ").includes(view.name)));
  all("nav a").forEach((tab) => tab.setAttribute("aria-current", tab.dataset.for === view.name));
  all("[data-grid]").forEach((place) => {
    const grid = view.name === "overview" && data.grids[place.dataset.grid];
    place.hidden = !grid;
    if (grid) place.replaceChildren(Grid.of(grid, grid.key).node);
  });
  byId("view").replaceChildren(...view.nodes().filter(Boolean));
  if (focused.name) all("select").find((select) => select.name === focused.name)?.focus();
  plots.forEach((plot) => (plot.opened = view.index ?? -1));
  byId("tip").hidden = true;
  if (view.name === "frame") await showSelection(view);
  redraw();
  if (isNew) scrollTo(0, 0);
  if (view.name === "frame" && view.call !== null && focused !== byId("lanes")) byId("selected").scrollIntoView({ block: "nearest" });
  else if (view.name === "frame" && address.get("pass") !== null) byId("view").lastChild.scrollIntoView({ block: "nearest" });
  document.body.dataset.ready = location.hash;
}

byId("plots").append(...plots.map((plot) => plot.figure));
byId("rate").onchange = ({ target }) => {
  plots[0].asRate = target.checked;
  redraw();
};
byId("colouring").onchange = ({ target }) => {
  timeline.colouring = target.value;
  redraw();
};
byId("zoom-in").onclick = () => timeline.zoom(0.5);
byId("zoom-out").onclick = () => timeline.zoom(2);
byId("zoom-all").onclick = () => timeline.show(0, timeline.end);
byId("find").onkeydown = ({ key, target }) => {
  if (key === "Enter" && target.value) address.go(`#call=${target.value}`);
};
addEventListener("resize", redraw);
addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
placePictures();
await show();
