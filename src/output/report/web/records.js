// The profile's frames and records. A record is an index into the columns.

const data = await unpack("data").json();
const { records, subjects } = data;
const { frames } = records;
for (const column of [records.call, records.cpuStart]) {
  for (let index = 1; index < column.length; index++) column[index] += column[index - 1];
}

const KINDS = { pass: "Pass", program: "Program", texture: "Texture", function: "Function", group: "Group", place: "Source line" };
const CLOCK = records.isGpuTime ? "GPU" : "CPU";
const measured = (value) => (value < 0 ? null : value);
const costOf = (record) => measured(records.cost[record]);
const nameOf = (kind, record) => subjects[kind][records[kind][record]]?.name ?? "";
const hrefOf = (kind, record) => (records[kind][record] < 0 ? null : `#${kind}=${records[kind][record]}`);
const frameOf = (record) => firstWhere(frames.length, (index) => frames[index].first > record) - 1;
const firstRecord = (frame) => frames[frame]?.first ?? records.call.length;
const recordsIn = (first, end) => Array.from({ length: firstRecord(end) - firstRecord(first) }, (_, offset) => firstRecord(first) + offset);
const texturesOf = (record) => [records.texture[record], ...(data.textureSets[records.moreTextures[record]] ?? [])].filter((index) => index >= 0);

/** Null if none of the values was measured. */
const sum = (list, value) => list.reduce((total, item) => (value(item) === null ? total : total + value(item)), null);

const PHASES = {
  steady: { first: records.loading, end: frames.length, words: `${counted(frames.length - records.loading, "steady frame")}, without loading` },
  loading: { first: 0, end: records.loading, words: counted(records.loading, "loading frame") },
};
const phaseNames = Object.keys(PHASES).filter((phase) => phase in data.tables);
const chosenPhase = (otherwise = phaseNames[0]) => (phaseNames.includes(address.get("phase")) ? address.get("phase") : otherwise);
const phaseChooser = (phase) => chooser("Over", "phase", Object.fromEntries(phaseNames.map((name) => [name, PHASES[name].words])), phase);
const recordsOfPhase = (phase) => recordsIn(PHASES[phase].first, PHASES[phase].end);

/** The index of the frame that has a call, or -1 if no measured one has. */
function frameOfCall(call) {
  const record = records.call.indexOf(call);
  if (record >= 0) return frameOf(record);
  return call > frames[0].lastCall - frames[0].calls ? frames.findIndex((frame) => frame.lastCall >= call) : -1;
}

let functionsByCall;

/** Of any call. There can be millions, so they are unpacked only when one is asked for. */
async function functionOfCall(call) {
  functionsByCall ??= unpack("functions").arrayBuffer().then((bytes) => new Uint16Array(bytes));
  return data.calls.function_names[(await functionsByCall)[call] - 1];
}

/** A table of these records, without the columns that say nothing of any. */
function callGrid(title, rows, order) {
  const named = (kind) => ({ name: KINDS[kind].toLowerCase(), text: (row) => nameOf(kind, row), link: (row) => hrefOf(kind, row) });
  const id = (name, value) => ({ ...numberColumn(name, "", value, String), link: (row) => `#${name}=${value(row)}`, isSearched: true });
  const time = numberColumn("time", `Its time on the ${CLOCK}. One after ≈ is its share of a span that other work is in too`, costOf, asTime);
  const kinds = ["function", "pass", "program", "texture", "place"].filter((kind) => rows.some((row) => records[kind][row] >= 0));
  const columns = [
    id("call", (row) => records.call[row]),
    { ...time, text: (row) => (records.shared[row] ? "≈ " : "") + time.text(row) },
    numberColumn("pixels", "Samples that passed the depth and stencil tests", (row) => measured(records.pixels[row]), asCount),
    { ...id("frame", (row) => frames[frameOf(row)].number), isSearched: false },
    ...kinds.map(named),
  ];
  return new Grid({ title, columns, rows, order }).node;
}

/** The records by their subject of one kind, in the order in which those are met. */
function partsBy(kind, rows) {
  const parts = new Map();
  for (const row of rows) {
    const number = records[kind][row];
    if (!parts.has(number)) parts.set(number, { number, name: nameOf(kind, row) || `(no ${kind})`, href: hrefOf(kind, row), rows: [] });
    parts.get(number).rows.push(row);
  }
  const withTotals = (part) => ({ ...part, count: part.rows.length, time: sum(part.rows, costOf), pixels: sum(part.rows, (row) => measured(records.pixels[row])) });
  return [...parts.values()].map(withTotals);
}

function partsGrid(key, title, parts, whole, order) {
  const columns = [
    { name: "name", text: (part) => part.name, link: (part) => part.href },
    numberColumn("time", `Its time on the ${CLOCK}`, (part) => part.time, asTime),
    numberColumn("share", "Its part of the whole", (part) => (part.time === null || !whole ? null : part.time / whole), asShare),
    numberColumn("count", "", (part) => part.count ?? null, asCount),
    numberColumn("pixels", "", (part) => part.pixels ?? null, asCount),
  ];
  return new Grid({ key, title, columns, rows: parts, order, isFolded: (part) => part.isFolded }).node;
}

