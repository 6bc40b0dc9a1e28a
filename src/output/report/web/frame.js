// The view of one frame, and of the call in it that is selected.

const command = (words) => data.trace && element("code", `glprof ${words[0]} ${data.trace} ${words[1]}`);
const picturesOf = (frame) => data.framePictures.find((each) => each.number === frame.number);

function frameHeading(index) {
  const frame = frames[index];
  const step = (other, text) => other && link(`#frame=${other.number}`, text);
  const [cause, call] = frame.hitch ?? [];
  const counts = [counted(frame.calls, "call"), frame.draws !== null && counted(frame.draws, "draw"), index < records.loading && "loading"];
  return element(
    "div.bar",
    element("h2", `Frame ${frame.number}: ${asTime(frame.time)}`),
    element("span.quiet", joined(counts, ", ")),
    cause && element("b.alarm", `A hitch: ${cause}`, call !== null && [", most of all in ", link(`#call=${call}`, `call ${call}`)]),
    step(frames[index - 1], "← Previous"),
    step(frames[index + 1], "Next →"),
  );
}

function recordFacts(record) {
  const subject = (kind) => [KINDS[kind], nameOf(kind, record) && link(hrefOf(kind, record), nameOf(kind, record))];
  const texture = (index) => [link(`#texture=${index}`, subjects.texture[index].name), ` (${subjects.texture[index].facts})`];
  const share = records.shared[record] ? ", as its share of a span" : "";
  return [
    [`${CLOCK} time`, costOf(record) !== null && asTime(costOf(record)) + share],
    ["In the call", records.cpu[record] >= 0 && `about ${asTime((records.cpu[record] + 0.5) * records.tickNs)} on the CPU, waiting and compiling included`],
    ["Pixels", records.pixels[record] >= 0 && asCount(records.pixels[record])],
    ...["pass", "program"].map(subject),
    ["Textures", records.texture[record] >= 0 && joined(texturesOf(record).map(texture), "; ")],
    ...["group", "place"].map(subject),
    ["Ask why", command(["explain", `--call ${records.call[record]}`])],
  ];
}

/** `record` is -1 for a call that has none. */
async function describeCall(call, record) {
  const name = record >= 0 ? nameOf("function", record) : await functionOfCall(call);
  const facts = record >= 0 ? recordFacts(record) : [["Time", "It is no piece of GPU work of its own, and this page has no time for it"]];
  const line = data.calls.lines[call];
  const fact = ([title, value]) => value && [element("dt", title), element("dd", value)];
  const text = element("div", element("h3", `Call ${call}${name ? `: ${name}` : ""}`), line && element("code", line), element("dl.facts", facts.map(fact)));
  return element("div.beside", text, hasImage(`call-${call}`) && thumbnail(`call-${call}`, `What call ${call} changed`));
}

function framePictures(frame) {
  const pictured = picturesOf(frame);
  const others = data.framePictures.filter((each) => each !== pictured).map((each) => link(`#frame=${each.number}`, `${each.number} (${each.reason.toLowerCase()})`));
  const elsewhere = others.length > 0 && element("p.quiet", pictured ? "Other frames with pictures: " : "No pictures were taken of this frame. These have some: ", joined(others, ", "));
  if (!pictured) return panel("Pictures", elsewhere);
  const whole = `frame-${frame.number}`;
  if (pictures[whole]?.missing && !pictured.passes.some(([, key]) => hasImage(key))) return panel("Pictures", element("p.quiet", `${whyEmpty(whole)}.`));
  const passes = pictured.passes.map(([pass, key]) => card(key, subjects.pass[pass].name, `#frame=${frame.number}&pass=${pass}`));
  const draws = pictured.draws.map((call) => {
    const record = records.call.indexOf(call);
    return card(`call-${call}`, `Call ${call}`, `#call=${call}`, nameOf("program", record), costOf(record) !== null && asTime(costOf(record)));
  });
  return panel(
    "The frame, and the targets of its costliest passes",
    element("div.cards", card(whole, `Frame ${frame.number}`, null, pictured.reason), passes),
    draws.length > 0 && [element("h3", "Its costliest draws ", element("span.quiet", "What a draw left unchanged is dimmed.")), element("div.cards", draws)],
    elsewhere,
  );
}

/** All of its work by pass, and the rest of its time, so that the rows add up to it. */
function framePasses(frame, rows) {
  const parts = partsBy("pass", rows.filter((row) => records.pass[row] >= 0));
  parts.forEach((part) => (part.href = `#frame=${frame.number}&pass=${part.number}`));
  const rest = frame.whole - sum(parts, (part) => part.time);
  const isSplit = parts.some((part) => part.time !== null);
  const idle = records.isGpuTime ? "(the GPU is idle)" : "(other calls, and waiting)";
  parts.push({ name: isSplit ? (rest < 0 ? "(work that overlaps)" : idle) : "(not split into passes)", time: rest, isFolded: true });
  const slowed = frame.whole === frame.time ? "" : `, in a replay that measuring slowed to ${asTime(frame.whole)}`;
  return partsGrid("passes", `Where its time goes${slowed}`, parts, frame.whole);
}

function frameView(index) {
  const frame = frames[index];
  const rows = recordsIn(index, index + 1);
  const pass = subjects.pass[address.get("pass")] && Number(address.get("pass"));
  const shown = rows.filter((row) => pass === undefined || records.pass[row] === pass);
  const title = pass === undefined ? "Its work" : ["Its work in ", link(`#pass=${pass}`, subjects.pass[pass].name), " ", link(`#frame=${frame.number}`, "(show all)")];
  return [framePasses(frame, rows), pass === undefined && framePictures(frame), rows.length > 0 && callGrid(title, shown, "-time")];
}

