// Uses the pages that test_page.py has put in the current folder, as a reader would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--";
const LAUNCHERS = /^(product|Sparse::spmv)/;
const browser = await launch();
after(() => browser.close());

/** A test that also fails on any console message, dialog or request. */
function onPage(name, title, use, colorScheme = "light") {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, colorScheme });
    const [address, complaints] = [pathToFileURL(`${name}.html`).href, []];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("dialog", (dialog) => complaints.push(dialog.message()));
    page.on("request", (request) => request.url() === address || complaints.push(request.url()));
    await page.goto(address);
    assert.deepEqual(complaints, []);
    await use(page);
    assert.deepEqual(complaints, []);
    await page.close();
  });
}

/** The rows of one table of the text report, each as its cells. */
function textTable(title) {
  const table = readFileSync("kernels.txt", "utf8").split("\n\n").find((it) => it.startsWith(title));
  return table.split("\n").slice(1).map((line) => line.replace(/^[│├└─ ]+/, "").split(/ {2,}/));
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const sortBy = (page, title) => page.locator(`#grid-head [data-title="${title}"] button`).click();
const cellsOf = (rows) => rows.map((row) => [...row.children].filter((it) => !it.matches("#grid .meter")).map((it) => it.textContent.replace(/^[▾▸]/, "")));
const gridRows = (page) => page.locator("#grid-rows > div").evaluateAll(cellsOf);
const frame = (page, name) => page.locator(".frame", { hasText: new RegExp(`^${name}( \\(.*\\))? ·`) });
const widthOf = async (locator) => (await locator.boundingBox()).width;

onPage("kernels", "every row of the tree has the text report's figures, and keys reach it", async (page) => {
  const expected = textTable("call tree");
  await page.locator("#grid").focus();
  await page.keyboard.press("Home");
  const found = [];
  while (found.length < expected.length) {
    const [row] = await page.locator("#selected-row").evaluateAll(cellsOf);
    const [name, total, own, share, calls] = row;
    // The page takes a launcher's waiting out of its self time, as the flat profile does.
    found.push([name, calls, total, LAUNCHERS.test(name) ? "" : own, share]);
    const isClosed = (await page.locator("#selected-row").getAttribute("aria-expanded")) === "false";
    for (const key of isClosed ? ["ArrowRight", "ArrowDown"] : ["ArrowDown"]) await page.keyboard.press(key);
  }
  assert.deepEqual(found.sort(), expected.map((row) => row.slice(0, 5).map((cell, at) => (at === 3 && LAUNCHERS.test(row[0]) ? "" : cell))).sort());

  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowLeft");
  assert.equal(await page.locator("#grid-rows > div").nth(1).getAttribute("aria-level"), "1");
  await page.locator(".twist").first().click();
  assert.equal(await page.locator("#grid-rows > div").nth(1).getAttribute("aria-level"), "2");
});

onPage("kernels", "the summary and the flat table agree with the text, and sort by any metric", async (page) => {
  // Only a launcher's row has a cell for its waiting.
  const expected = textTable("flat profile").map((row) => (LAUNCHERS.test(row[0]) ? row.toSpliced(4, 1) : row));
  const summary = textTable("where the time goes").filter((row) => row[0] !== "(untimed)");
  const lastOf = (path) => path.split(" › ").at(-1);
  const top = await page.locator("#top button").evaluateAll(cellsOf);
  assert.deepEqual(top.slice(0, 4).map((it) => [lastOf(it[0]), it[2]]), summary.slice(0, 4).map((it) => [lastOf(it[0]), `${it[1]}%`]));
  assert.match(await page.innerText("#grid-head"), /waiting/);

  await press(page, "Flat");
  assert.deepEqual((await gridRows(page))[0].slice(0, 3), [expected[0][0], expected[0][4], expected[0][3]]);
  await sortBy(page, "calls");
  const calls = (text) => text.split("+").reduce((sum, it) => sum + Number(it.replaceAll(",", "")), 0);
  assert.equal(calls((await gridRows(page))[0][4]), Math.max(...expected.map((it) => calls(it[5]))));
  await sortBy(page, "calls");
  assert.equal((await gridRows(page))[0][4], "1");

  await press(page, "Work");
  assert.equal((await gridRows(page))[0][0], "matmul");
  await press(page, "Counters, self");
  await sortBy(page, "cpu-time");
  const counted = textTable("counters, self");
  const [first] = await gridRows(page);
  assert.deepEqual(first, counted.find((it) => it[0] === first[0]));
});

onPage("kernels", "the flame graph zooms, searches, and keeps thread time apart", async (page) => {
  const whole = await widthOf(page.locator(".stack").first());
  assert.ok((await widthOf(frame(page, "matmul"))) < whole - 2);
  await frame(page, "matmul").click();
  assert.equal(await widthOf(frame(page, "matmul")), whole);
  assert.equal(await frame(page, "cg").count(), 0);
  const workers = await page.locator(".frame.workers").allInnerTexts();
  assert.ok(workers.some((it) => /^rows.*of thread time$/.test(it)) && workers.every((it) => /^(rows|$)/.test(it)));
  await press(page, "Zoom out");

  await page.keyboard.press("/");
  await page.keyboard.type("MATMUL::run");
  assert.match(await page.innerText("#matches"), /^0 of/);
  await page.fill("#search", "SPMV");
  assert.match(await page.innerText("#matches"), /^1 of/);
  assert.deepEqual([...new Set((await gridRows(page)).map((it) => it[0]))].sort(), ["Sparse::spmv", "cg", "solve"]);
  assert.match(await frame(page, "matmul").getAttribute("class"), /dimmed/);
});

onPage("kernels", "a selected region has its source, callers, durations and point", async (page) => {
  await page.fill("#search", "spmv");
  await page.locator("#grid-rows > div", { hasText: "Sparse::spmv" }).first().click();
  assert.match(await page.innerText("#source"), /^examples\/kernels\/cg\.rs:\d+$/);
  assert.match(await page.innerText("#quantiles"), /^min.*median.*p90.*p99.*max/);
  assert.match(await page.locator("#roofline .selected title").textContent(), /^Sparse::spmv: /);
  await page.getByRole("group", { name: "Calls" }).getByRole("button", { name: "rows" }).click();
  assert.match(await page.innerText("#details"), /^rows.*SELF TIME OVER 2 THREADS/s);
  await page.locator("#roofline .point", { hasText: "product[ijk]" }).locator(".number").last().click();
  assert.equal(await page.innerText("#details h2"), "product[ijk]");
});

onPage("drift", "a region's panel draws its history, and words the change", async (page) => {
  const heights = await page.locator("#history .column").evaluateAll((bars) => bars.map((it) => it.offsetHeight));
  assert.deepEqual([heights.length, heights[20], Math.round(heights[40] / heights[0])], [41, 0, 3]);
  assert.match(await page.innerText("#history-facts"), /^first.call.1\.00.ms · highest.bar.3\.00.ms · trend.2\.27×$/);
  assert.equal(await page.innerText(".finding"), "2.3× slower at the end than at the start");
  await page.locator("#history .column").last().hover();
  assert.match(await page.innerText("#tip"), /^from 1\.40 s\s2 calls, mean 3\.00 ms$/);
});

onPage("changes", "a baseline gives changes in the table and colours in the graph", async (page) => {
  const rows = await gridRows(page);
  assert.equal(rows.find((it) => it[0] === "matmul").find((it) => it.endsWith("%")), "+100.0%");
  assert.match(await page.innerText("#notes"), /removed: gone \(/);
  const tint = (name) => frame(page, name).evaluate((it) => it.style.backgroundColor);
  assert.match(await tint("matmul"), /--slower\) 80%/);
  assert.match(await tint("cg"), /\) 0%/);
  await page.fill("#search", "multigrid");
  assert.ok((await gridRows(page))[0].includes("added"));
});

onPage("hostile", "names stay text", async (page) => {
  await page.locator(".frame").first().hover();
  for (const place of ["#program", "#settings", "#top", "#frames", "#grid", "#details", "#heat-map", "#roofline", "#tip"]) {
    assert.ok((await page.textContent(place)).includes(HOSTILE), place);
  }
  assert.equal(await page.locator("img").count(), 0);
});

onPage("empty", "an empty profile says so, in the dark too", async (page) => {
  assert.ok(await page.getByText("No region was recorded.").isVisible());
  assert.equal(await page.locator("section:visible").count(), 1);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(20, 22, 28)");
  await page.click("#theme");
  assert.equal(await background(), "rgb(244, 245, 248)");
}, "dark");

onPage("ranks", "a trace has a heat map of ranks, and a timeline that zooms", async (page) => {
  const cells = await page.locator("#heat-map > *").allInnerTexts();
  const at = cells.indexOf("planted delay");
  assert.deepEqual(cells.slice(1, 5), ["rank 0", "rank 1", "rank 2", "rank 3"]);
  assert.deepEqual(cells.slice(at + 1, at + 5).map(Boolean), [false, false, true, false]);

  const canvas = page.locator("#tracks-canvas");
  await canvas.scrollIntoViewIfNeeded();
  const inView = async () => parseFloat(await page.innerText("#timeline-range")) * (/ s /.test(await page.innerText("#timeline-range")) ? 1000 : 1);
  const [whole, before] = [await inView(), await canvas.screenshot()];
  await press(page, "Zoom in");
  assert.ok(Math.abs((await inView()) / whole - 0.5) < 0.01 && !before.equals(await canvas.screenshot()));
  await canvas.hover({ position: { x: 600, y: 38 } });
  assert.match(await page.innerText("#tip"), /^solve\n.*on rank 0 main$/);
  await canvas.click({ position: { x: 600, y: 38 } });
  assert.equal(await page.innerText("#details h2"), "solve");
  await press(page, "Whole run");
  assert.equal(await inView(), whole);
});

onPage("small", "frames that are too narrow are drawn as one", async (page) => {
  assert.deepEqual(await page.locator(".frame").allTextContents(), ["2,000 more"]);
});

onPage("kernels", "a path of the summary has its workers' time, and is revealed in the tree", async (page) => {
  assert.match(await page.locator("#top h3").textContent(), /workers counted/);
  const button = page.locator("#top button").nth(1);
  await button.click();
  const [[name]] = await page.locator("#selected-row").evaluateAll(cellsOf);
  assert.ok(name.startsWith((await button.locator(".name").textContent()).split(" › ").at(-1)), name);
});
