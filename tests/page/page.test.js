// Opens reports in headless Chromium and uses them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "glprof-page-"));
const glprof = (...words) => execFileSync(join(root, "target/debug/glprof"), words, { cwd: folder, stdio: "pipe" });
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Makes a report and runs `body` on it. Anything in the console, and any request, is a failure. */
async function withReport(words, body, options = {}) {
  glprof("report", ...words);
  const [page, trouble] = [await browser.newPage(options), []];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || trouble.push(request.url()));
  await page.goto(pathToFileURL(join(folder, "report.html")).href);
  await page.waitForSelector("body[data-ready]", { timeout: 20000 }).catch(() => assert.fail(trouble.join("\n")));
  await body(page);
  assert.deepEqual(trouble, []);
}

const dusk = join(root, "traces/dusk.trace");
const view = async (page) => (await page.getAttribute("#lanes", "data-view")).split(" ").map(Number);
const length = ([from, to]) => to - from;
const pixels = (page, selector) => page.locator(selector).first().evaluate(async (canvas) => {
  await new Promise(requestAnimationFrame);
  return canvas.toDataURL();
});

test("the overview leads with the costly program, and its plots open frames", () => withReport([dusk], async (page) => {
  assert.match(await page.textContent(".headline"), /The program clouds takes/);
  assert.ok(await page.locator(".lead img").evaluate((image) => image.naturalWidth > 0));
  assert.equal(await page.locator("#plots canvas").count(), 10);
  const plot = page.locator("#plots canvas").first();
  await plot.click({ position: { x: ((await plot.boundingBox()).width * 10.5) / 24, y: 100 } });
  assert.match(await page.textContent("#opened"), /^Frame 10: .* 19 draws/);
  await page.check("#rate");
  assert.match(await page.textContent("#plots figcaption"), /Frames a second.*fps/);
}));

test("the timeline zooms, pans, recolours and tells of a call", () => withReport([dusk], async (page) => {
  await page.locator("#opened button").first().click();
  const box = await page.locator("#lanes").boundingBox();
  const [x, gpuRow] = [box.x + 104 + (box.width - 104) * 0.59, box.y + box.height - 33];
  await page.mouse.move(x, gpuRow);
  assert.match(await page.textContent("#tip"), /glDrawArrays\nProgram clouds\nPass scene\n.*\nWaited .*\n230400 pixels/);
  const before = await view(page);
  await page.mouse.wheel(0, -300);
  await page.waitForFunction((old) => document.getElementById("lanes").dataset.view !== old, before.join(" "));
  const zoomed = await view(page);
  assert.ok(length(zoomed) < length(before));
  await page.mouse.down();
  await page.mouse.move(x + 50, gpuRow);
  await page.mouse.up();
  assert.ok((await view(page))[0] < zoomed[0]);
  await page.click("#zoom-all");
  assert.equal((await view(page))[0], 0);
  const byContext = await pixels(page, "#lanes");
  await page.selectOption("#colouring", "program");
  assert.notEqual(await pixels(page, "#lanes"), byContext);
}));

test("frames show their passes, and tables sort and filter", () => withReport([dusk], async (page) => {
  assert.deepEqual(await page.locator(".frame:visible .cards").first().locator("figcaption b").allTextContents(), ["shadow map", "scene", "glow across", "glow down", "window"]);
  assert.equal(await page.locator(".frame:visible img").count(), 5 + 6);
  assert.match(await page.locator(".frame:visible code").first().textContent(), /^glDrawArrays\(mode = GL_TRIANGLES, first = 0, count = 3\)/);
  await page.click(".tabs [data-table=programs]");
  const names = () => page.locator("#tables tbody tr:visible td:nth-child(2)").allTextContents();
  await page.click("#tables th:visible:has-text('count')");
  assert.equal((await names())[0], "lit");
  await page.fill("#filter", "CLOUD");
  assert.deepEqual(await names(), ["clouds"]);
  await page.click("#sources summary:visible");
  assert.match(await page.locator("#sources pre:visible").last().textContent(), /octave < 14/);
}));

test("text from a trace stays text, in a saved profile without pictures", () => {
  const awkward = `</script><img src=x onerror="console.log(1)">&amp;'"`;
  glprof("profile", dusk, "--frames", "0-3", "--format", "json", "-o", "saved.json");
  const saved = JSON.parse(readFileSync(join(folder, "saved.json"), "utf8"));
  saved.catalog.programs.forEach((program) => (program.label = program.sources[0].text = awkward + program.number));
  saved.catalog.targets.forEach((target) => (target.label = awkward));
  saved.catalog.groups.forEach((group) => (group.name = awkward));
  writeFileSync(join(folder, "saved.json"), JSON.stringify(saved));
  return withReport(["saved.json"], async (page) => {
    assert.ok((await page.textContent(".headline")).includes(awkward));
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("other kinds of trace and detail fit a narrow, dark screen", async () => {
  for (const words of [["ribbons"], ["ripples"], ["dusk", "--detail", "frame"], ["dusk", "--detail", "pass", "--measure", "cpu"]]) {
    await withReport([join(root, `traces/${words[0]}.trace`), ...words.slice(1)], async (page) => {
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
    }, { viewport: { width: 380, height: 700 }, colorScheme: "dark" });
  }
});
