// Opens reports in headless Chromium and uses them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "glprof-page-"));
const glprof = (...words) => execFileSync(join(root, "target/debug/glprof"), words, { cwd: folder, stdio: "pipe" });
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update"] });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const sample = (name) => join(root, `traces/${name}.trace`);

/** Opens a page and runs `body` on it. Anything in the console, and any request, is a failure. */
async function withPage(name, body, options = {}) {
  const page = await browser.newPage(options);
  const trouble = [];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || trouble.push(request.url()));
  await page.goto(pathToFileURL(join(folder, name)).href);
  await page.waitForSelector("body[data-ready]").catch(() => assert.fail(trouble.join("\n")));
  await body(page).finally(() => assert.deepEqual(trouble, []));
  await page.close();
}

const settled = (page) => page.waitForFunction(() => document.body.dataset.ready === location.hash);
const hash = (page) => page.evaluate(() => location.hash);
const text = (page, selector) => page.locator(`${selector} >> visible=true`).first().textContent();
const column = (page, table, index) => page.locator(`[data-table=${table}] tbody td:nth-child(${index})`).allTextContents();
const values = (page, table, index) =>
  page.locator(`[data-table=${table}] tbody td:nth-child(${index})`).evaluateAll((cells) => cells.map((cell) => Math.max(Number(cell.dataset.value), -1e15)));
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const view = async (page) => (await page.getAttribute("#lanes", "data-view")).split(" ").map(Number);
const length = ([from, to]) => to - from;

async function go(page, address) {
  await page.evaluate((next) => (location.hash = next), address);
  await settled(page);
}

async function follow(page, selector, options) {
  await page.locator(`${selector} >> visible=true`).first().click(options);
  await settled(page);
}

/** A saved profile of dusk with fixed times: a call takes 10 µs, the sky 5 ms, and frame 9 has a hitch in its sky. */
function fixedProfile() {
  glprof("profile", sample("dusk"), "--format", "json", "-o", "fixed.json");
  const saved = JSON.parse(readFileSync(join(folder, "fixed.json"), "utf8"));
  let now = 0;
  for (const { records, totals } of saved.frames) {
    const start = now;
    for (const record of records) {
      const isSky = saved.catalog.programs[record.subject?.program]?.label === "clouds";
      const time = isSky ? (totals.frame === 9 ? 60e6 : 5e6) : 10e3;
      Object.assign(record, { cpu_start_ns: now, cpu_ns: 1000, gpu_start_ns: record.subject ? now : null, gpu_ns: record.subject ? time : null, extra: null });
      now += time;
    }
    now += 100e3;
    Object.assign(totals, { cpu_start_ns: start, gpu_start_ns: start, cpu_ns: now - start, gpu_ns: now - start, runs_ns: [], undisturbed_ns: [], surveyed_ns: null });
  }
  writeFileSync(join(folder, "fixed.json"), JSON.stringify(saved));
  return saved;
}

const saved = fixedProfile();
glprof("report", "fixed.json", "--trace", sample("dusk"), "-o", "fixed.html");
glprof("report", sample("dusk"), "-o", "dusk.html");
glprof("report", sample("harbour"), "-o", "harbour.html");

test("the headline is a link, and a program leads to its draws, source and textures", () =>
  withPage("fixed.html", async (page) => {
    assert.match(await text(page, ".headline"), /^The program clouds takes \d/);
    await follow(page, ".headline");
    assert.equal(await text(page, "#view h2"), "Program: clouds");
    assert.match(await page.locator("#view pre").last().textContent(), /octave < 14/);
    await follow(page, "[data-table=pass] a");
    assert.deepEqual((await column(page, "program", 1)).slice(0, 2), ["clouds", "lit"]);
    await go(page, "#tab=programs");
    await follow(page, "a:text-is('composite')");
    assert.equal(await page.locator("#view .cards.small img").count(), 2);
    await follow(page, "[data-table=main] td a");
    assert.match(await text(page, "#selected"), /glDrawArrays\(mode = GL_TRIANGLES.*10\.0 µs.*Passwindow.*Programcomposite.*Texturesscene .*; glow down/);
  }));

test("any frame and any call opens, and a hitch leads to its call", () =>
  withPage("fixed.html", async (page) => {
    const plot = await page.locator("#plots canvas").first().boundingBox();
    await follow(page, "#plots canvas", { position: { x: (plot.width * 10.5) / 24, y: 100 } });
    assert.match(await text(page, "#opened"), /^Frame 10: .* 19 draws/);
    assert.match(await text(page, "#view"), /No pictures were taken of this frame/);
    await page.keyboard.press("ArrowLeft");
    await settled(page);
    assert.match(await text(page, "#opened"), /^Frame 9: .*A hitch: more drawing/);
    await follow(page, "#opened .alarm a");
    assert.match(await text(page, "#selected"), /60\.0 ms.*clouds/);

    const stateCall = saved.frames[3].records.find((record) => record.program).no - 1;
    await page.fill("#find", String(stateCall));
    await page.keyboard.press("Enter");
    await settled(page);
    const [name] = /gl\w+/.exec(glprof("dump", sample("dusk"), "-v", "--calls", String(stateCall)).toString().split("\n").at(-2));
    assert.equal(await text(page, "#selected h3"), `Call ${stateCall}: ${name}`);
    assert.match(await text(page, "#opened"), /^Frame 3:/);
    for (const missing of ["#call=99999999", "#call=x", "#frame=24", "#program=99"]) {
      await go(page, missing);
      assert.match(await text(page, "#view h2"), /no frame that was measured|not measured|no such/);
    }
  }));

test("no two figures on a page disagree", async () => {
  for (const name of ["dusk.html", "harbour.html"]) {
    await withPage(name, async (page) => {
      const tiles = await page.locator(".tiles a").evaluateAll((all) => all.slice(0, 2).map((tile) => [tile.hash, tile.querySelector("b").textContent]));
      const bars = await page.locator(".bars li:has(a)").evaluateAll((all) => all.map((bar) => [bar.querySelector("a").hash, bar.lastElementChild.textContent]));
      const gain = /saves (\S+%)/.exec(await text(page, ".headline"));
      assert.equal(Boolean(gain), (await column(page, "savings", 2)).includes("saves"));
      assert.ok(!gain || (await column(page, "savings", 3)).includes(gain[1]));
      for (const [address, time] of tiles) {
        await go(page, address);
        assert.ok((await text(page, "#opened h2")).endsWith(`: ${time}`));
        const parts = await values(page, "passes", 2);
        assert.ok(Math.abs(total(await values(page, "passes", 3)) - 1) < 1e-9 && parts.every((part) => part >= 0));
        assert.equal(total((await values(page, "main", 2)).filter((time) => time >= 0)), total(parts.slice(0, -1)));
      }
      const totals = [];
      const shares = new Map();
      for (const tab of ["passes", "programs", "textures", "functions", "source"]) {
        await go(page, `#tab=${tab}`);
        totals.push(total((await values(page, "main", 2)).filter((time) => time >= 0)));
        const rows = await page.locator("[data-table=main] tbody tr").evaluateAll((all) => all.map((row) => [row.querySelector("a").hash, ...[...row.cells].map((cell) => cell.textContent)]));
        for (const [address, , time, share] of rows.filter((row) => !row[0].startsWith("#call") && row[2] !== "-")) {
          shares.set(address, share);
          await go(page, address);
          assert.ok((await text(page, ".total")).startsWith(`${time} on the GPU`), `${address} ${time}`);
        }
      }
      assert.equal(new Set(totals).size, 1);
      const compared = bars.filter(([address]) => shares.has(address));
      assert.ok(compared.length >= 2 && compared.every(([address, share]) => shares.get(address) === share));
    });
  }
});

test("a call is given its line of code", () =>
  withPage("harbour.html", async (page) => {
    await go(page, "#tab=calls");
    await follow(page, "[data-table=main] td a");
    assert.match(await text(page, "#selected"), /Source line\w+ +harbour\.c:\d+/);
  }));

test("the address holds a table's tab, filter and order, through reload and Back", () =>
  withPage("fixed.html", async (page) => {
    await follow(page, "nav a:text('Tables')");
    await follow(page, ".tabs a:text('Programs')");
    assert.equal(await text(page, "[data-table=main] h2"), "Programs, over 23 steady frames, without loading");
    await page.click("th button:text-is('count')");
    assert.match((await column(page, "main", 1))[0], /lit|depth/);
    await page.fill("[type=search]:visible", "OUD cl");
    assert.equal(await hash(page), "#tab=programs&order=-count&filter=OUD+cl");
    await page.reload();
    await settled(page);
    assert.deepEqual(await column(page, "main", 1), ["clouds"]);
    assert.match(await text(page, ".count"), /^1 of \d+ rows match/);
    await page.fill("[type=search]:visible", "clouds170");
    assert.deepEqual(await column(page, "main", 1), []);
    await page.goBack();
    await settled(page);
    assert.equal((await column(page, "main", 1))[0], "clouds");

    await follow(page, ".tabs a:text('Draws')");
    const count = saved.frames.slice(1).flatMap((frame) => frame.records).length;
    assert.ok(count > 300);
    await page.click("button:text('Show more')");
    await page.click("button:text('Show more')");
    assert.equal((await column(page, "main", 1)).length, count);
  }));

test("the timeline selects, zooms and pans, and lets the page scroll", () =>
  withPage("fixed.html", async (page) => {
    await go(page, "#frame=5");
    const box = await page.locator("#lanes").boundingBox();
    const onSky = { x: box.width / 2, y: box.height - 33 };
    await follow(page, "#lanes", { position: onSky });
    assert.match(await text(page, "#selected"), /5\.00 ms.*clouds/);
    await page.keyboard.press("ArrowRight");
    await settled(page);
    assert.match(await text(page, "#selected"), /Programlit/);

    const before = await view(page);
    await page.keyboard.press("+");
    const zoomed = await view(page);
    assert.ok(length(zoomed) < length(before));
    const selected = await hash(page);
    await page.mouse.down();
    await page.mouse.move(box.x + onSky.x + 50, box.y + onSky.y);
    await page.mouse.up();
    const panned = await view(page);
    assert.ok(panned[0] < zoomed[0] && (await hash(page)) === selected);
    await page.mouse.wheel(0, 100);
    await page.waitForFunction(() => scrollY > 0);
    assert.deepEqual(await view(page), panned);
  }));

test("pictures enlarge, and the gallery sorts and filters", () =>
  withPage("fixed.html", async (page) => {
    await follow(page, "nav a:text('Gallery')");
    assert.equal(await text(page, "#view figcaption b"), "scene");
    assert.equal(await page.locator(".picture.empty:visible").count(), 0);
    await page.click("#view .picture");
    assert.equal(await page.locator("#viewer img").evaluate(async (image) => (await image.decode(), image.naturalWidth)), 640);
    await page.keyboard.press("Escape");
    await page.selectOption("[name=gallery]", "rendered");
    await page.selectOption("[name=order]", "name");
    await settled(page);
    await page.fill("[type=search]:visible", "glow");
    assert.deepEqual(await page.locator("#view figcaption b").allTextContents(), ["glow across", "glow down"]);
  }));

test("text from a trace stays text, and a pass without a label is named after its program", () => {
  const awkward = `</script><img src=x onerror="console.log(1)">&amp;'"\\\u202e`;
  const changed = structuredClone(saved);
  changed.catalog.programs.forEach((program) => (program.label = program.sources[0].text = awkward + program.label));
  changed.catalog.targets.forEach((target) => (target.label = null));
  changed.catalog.groups.forEach((group) => (group.name = awkward));
  writeFileSync(join(folder, "awkward.json"), JSON.stringify(changed));
  glprof("report", "awkward.json", "-o", "awkward.html");
  const shown = awkward.replace("\u202e", "\\u{202e}");
  return withPage("awkward.html", async (page) => {
    assert.ok((await text(page, ".headline")).includes(shown));
    await follow(page, ".headline");
    assert.deepEqual(await column(page, "pass", 1), [`${shown}clouds at 640x360`]);
    assert.match(await text(page, ".picture"), /needs --trace/);
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("every view of other traces and details works by touch on a narrow, dark screen", async () => {
  const kinds = [["ribbons"], ["ripples"], ["dusk", "--detail", "frame"], ["dusk", "--detail", "pass", "--measure", "cpu"], ["dusk", "--measure", "pixels"]];
  for (const [name, ...options] of kinds) {
    glprof("report", sample(name), ...options);
    await withPage("report.html", async (page) => {
      for (const target of [".headline", "nav a:text('Tables')", "nav a:text('Gallery')", "nav a:text('Frames')", "#plots canvas", "#lanes", "nav a"]) {
        await page.locator(target).first().tap();
        await settled(page);
        assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 400, `${name} ${target}`);
      }
    }, { viewport: { width: 400, height: 700 }, colorScheme: "dark", hasTouch: true });
  }
});

test("a comparison of a suite has its verdicts, intervals, changes and pictures", () => {
  for (const side of ["before", "after"]) {
    mkdirSync(join(folder, side));
    cpSync(sample("dusk"), join(folder, side, "a.trace"));
  }
  cpSync(sample("dusk"), join(folder, "after/only-after.trace"));
  writeFileSync(join(folder, "red.frag"), "#version 330\nout vec4 color; void main() { color = vec4(1, 0, 0, 1); }");
  const options = ["--frames", "0-3", "--runs", "3"];
  glprof("compare", join(folder, "before"), join(folder, "after"), ...options, "-o", "suite.html");
  glprof("compare", sample("dusk"), "--program", "7", "--replace-shader", "red.frag", ...options, "-o", "one.html");
  return withPage("suite.html", async (page) => {
    assert.equal(await page.locator(".track i").count(), 1);
    assert.ok((await column(page, "programs0", 1)).includes("clouds"));
    await page.click("a:text('only-after')");
    await page.waitForSelector("h2:text('nothing of this name in before')");
  }).then(() =>
    withPage("one.html", async (page) => {
      assert.match(await text(page, ".headline"), /95% interval/);
      assert.equal(await page.locator(".sides").first().locator("img").count(), 3);
    }));
});
