// The view of a pass, a program, a texture, a function, a group or a source line, and the view of the tables.

/** The records that its row in the tables counts. */
function ownRecords(kind, number, phase) {
  return recordsOfPhase(phase).filter((row) => records[kind][row] === number && (kind !== "texture" || records.isDraw[row]));
}

function sampledTextures(rows) {
  const numbers = [...new Set(rows.flatMap(texturesOf))];
  const texture = (number) => card(`texture-${number}`, subjects.texture[number].name, `#texture=${number}`, subjects.texture[number].facts);
  const [pictured, others] = [true, false].map((wanted) => numbers.filter((number) => hasImage(`texture-${number}`) === wanted));
  const names = others.map((number) => link(`#texture=${number}`, subjects.texture[number].name));
  return numbers.length > 0 && panel("Textures", element("div.cards.small", pictured.map(texture)), names.length > 0 && element("p.quiet", "Without a picture: ", joined(names, ", ")));
}

function subjectView(kind, number) {
  const subject = subjects[kind][number];
  const uses = (phase) => (kind === "texture" ? recordsOfPhase(phase).filter((row) => texturesOf(row).includes(number)) : ownRecords(kind, number, phase));
  const phase = chosenPhase(phaseNames.find((name) => uses(name).length));
  const own = ownRecords(kind, number, phase ?? phaseNames[0]);
  const rows = uses(phase ?? phaseNames[0]);
  const total = sum(own, costOf);
  const amount = [total !== null && `${asTime(total)} on the ${CLOCK}`, counted(own.length, kind === "texture" ? "draw" : "call")];
  const heading = element(
    "div",
    element("h2", `${KINDS[kind]}: ${subject.name}`),
    element("p.total", joined(amount, ", in "), kind === "texture" && " with this as the first texture"),
    subject.facts && element("p.quiet", subject.facts, subject.call !== null && [", from ", link(`#call=${subject.call}`, `call ${subject.call}`)]),
    element("p", phaseChooser(phase ?? phaseNames[0])),
    subject.number !== null && command(["explain", `--program ${subject.number}`]),
  );
  const splits = ["pass", "program", "place"].filter((other) => other !== kind && rows.some((row) => records[other][row] >= 0));
  const split = (other) => partsGrid(other, `By ${KINDS[other].toLowerCase()}`, partsBy(other, rows), sum(rows, costOf), "-time");
  const source = ([stage, text]) => Object.assign(element("details", element("summary", `${stage} shader`), element("pre", text)), { open: stage !== "vertex" });
  return [
    element("div.panel.beside", heading, subject.picture && thumbnail(subject.picture, subject.name)),
    splits.length > 0 && element("div.columns", splits.map(split)),
    callGrid("Its calls", rows, "-time"),
    kind !== "texture" && sampledTextures(rows),
    subject.sources.length > 0 && panel("Source", subject.sources.map(source)),
  ];
}

function tablesView() {
  const phase = chosenPhase();
  const tabs = [...data.tables[phase], ...(records.call.length ? [{ key: "calls", title: "Draws and other work" }] : [])];
  const chosen = tabs.find((tab) => tab.key === address.get("tab")) ?? tabs[0];
  if (!chosen) return [panel("Tables", element("p.quiet", "Only whole frames were measured."))];
  const tab = ({ key, title }) => {
    const node = link(address.with({ tab: key, order: null }), title);
    node.setAttribute("aria-current", key === chosen.key);
    return node;
  };
  const isOfMemory = chosen.key === "memory";
  const title = isOfMemory ? "Memory, over the whole recording" : `${chosen.title}, over ${PHASES[phase].words}`;
  return [
    element("div.bar", element("span.tabs", tabs.map(tab)), !isOfMemory && phaseChooser(phase)),
    chosen.rows ? Grid.of({ ...chosen, title }).node : callGrid(title, recordsOfPhase(phase), "-time"),
  ];
}

