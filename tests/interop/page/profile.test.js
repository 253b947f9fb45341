// The parts that every profile has: the summary, the tables, the flame graph and the roofline.
import assert from "node:assert/strict";
import { cellsOf, command, frame, gridRows, isInSight, onPage, press, sortBy, textTable, titledRows } from "./support.js";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--";
const LAUNCHERS = /^(product|Sparse::spmv)/;
const report = command("report kernels.json --view summary,tree,flat --threshold 0 --width 300");
const widthOf = async (locator) => Math.round((await locator.boundingBox()).width);

onPage("kernels", "every row of the tree has the text report's figures, and keys reach it", async (page) => {
  const expected = textTable(report, "call tree");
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
  const expected = textTable(report, "flat profile").map((row) => (LAUNCHERS.test(row[0]) ? row.toSpliced(4, 1) : row));
  const summary = textTable(command("report kernels.json --view summary --width 100"), "where the time goes");
  const lastOf = (path) => path.split(" › ").at(-1);
  const top = await page.locator("#top .top-row").evaluateAll((rows) => rows.map((row) => [".name", ".number", ".remark"].map((it) => row.querySelector(it).textContent)));
  assert.deepEqual(top.map(([name, ...rest]) => [lastOf(name), ...rest]), summary.map(([name, share, ...remark]) => [lastOf(name), `${share}%`, remark.join("  ")]));
  assert.ok(await isInSight(page.locator("#top")));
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
  const counted = textTable(report, "counters, self");
  const [first] = await gridRows(page);
  assert.deepEqual(first, counted.find((it) => it[0] === first[0]));
});

onPage("kernels", "a new order is shown from its top, and the keys keep the selection in sight", async (page) => {
  await press(page, "Flat");
  await page.locator("#grid").focus();
  await page.keyboard.press("End");
  assert.ok((await page.locator("#grid").evaluate((it) => it.scrollTop)) > 0 && (await isInSight(page.locator("#selected-row"))));
  await sortBy(page, "calls");
  assert.equal(await page.locator("#grid").evaluate((it) => it.scrollTop), 0);
  assert.equal(await page.locator("#grid-rows > div").first().getAttribute("aria-rowindex"), "2");
  await page.locator("#grid").focus();
  for (const key of ["Home", "PageDown", "ArrowDown", "PageUp"]) {
    await page.keyboard.press(key);
    assert.ok(await isInSight(page.locator("#selected-row")), key);
  }
}, { width: 1024, height: 500 });

onPage("kernels", "a search lights only its matches, and takes a name as it is shown", async (page) => {
  const lit = async () => new Set(await page.locator(".frame[data-path]:not(.dimmed)").evaluateAll((all) => all.map((it) => it.ariaLabel)));
  await frame(page, "solve").last().click();
  await page.fill("#search", "dot");
  assert.deepEqual([await frame(page, "cg").count(), await lit()], [1, new Set(["dot"])]);
  await press(page, "Zoom out");

  await page.fill("#search", "rows");
  const { region } = (await titledRows(page)).find((it) => it.region.startsWith("rows ("));
  await page.fill("#search", ` ${region.toUpperCase()} `);
  assert.ok((await titledRows(page)).some((it) => it.region === region));
  await page.fill("#search", "cg › solve › dot");
  assert.deepEqual((await gridRows(page)).map((it) => it[0]), ["cg", "solve", "dot"]);
});

onPage("kernels", "the roofline has every region of the text, and each point can be clicked", async (page) => {
  const text = command("roofline kernels.json -m machine.json --threshold 0");
  const key = await page.locator("#roofline-key button").evaluateAll(cellsOf);
  assert.deepEqual(key.map((it) => it[1]), textTable(text, "roofline").map((it) => it[0]));
  const unplotted = key.filter(([number]) => !number).map((it) => it[1]);
  assert.ok(unplotted.includes("transpose plain") && (await page.innerText("#roofline-notes")).includes(unplotted[0]));

  await page.locator("#roofline svg").scrollIntoViewIfNeeded();
  const reached = await page.locator("#roofline svg .badge").evaluateAll((badges) => badges.map((badge) => {
    const { left, top, width } = badge.getBoundingClientRect();
    document.elementFromPoint(left + width / 2, top + width / 2).dispatchEvent(new MouseEvent("click", { bubbles: true }));
    return document.querySelector("#roofline-key .selected .name").textContent;
  }));
  assert.deepEqual(reached, key.filter(([number]) => number).map((it) => it[1]));
  await page.locator("#roofline-key button", { hasText: "transpose plain" }).click();
  assert.equal(await page.innerText("#details h2"), "transpose plain");
}, { width: 1024 });

onPage("deep", "in a deep tree, each level can be told from the one above", async (page) => {
  const names = await page.locator("#grid-rows .name").evaluateAll((all) => all.map((it) => [parseFloat(it.style.paddingLeft), it.textContent]));
  assert.ok(names.length > 22);
  names.slice(1).forEach(([indent, text], at) => assert.ok(indent > names[at][0] || text.includes(`[${at + 1}] `), text));
});

onPage("many", "a page of 12,000 paths has them all, and says what it lacks", async (page) => {
  assert.match(await page.innerText("#notes"), /the 100 shortest call paths are not on this page/);
  await press(page, "Flat");
  assert.equal(await page.getAttribute("#grid", "aria-rowcount"), "12001");
  await page.locator("#grid").focus();
  await page.keyboard.press("End");
  assert.equal(await page.innerText("#details h2"), "r100");
  assert.ok((await isInSight(page.locator("#selected-row"))) && (await page.locator("#grid-rows > div").count()) < 30);
  await page.fill("#search", "r1209");
  assert.equal(await page.innerText("#matches"), "11 of 12000 regions");
  assert.deepEqual(await page.locator(".frame").allTextContents(), ["12,000 more"]);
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

onPage("hostile", "names stay text", async (page) => {
  await page.locator(".frame").first().hover();
  for (const place of ["#program", "#settings", "#top", "#frames", "#grid", "#details", "#heat-map", "#roofline svg", "#roofline-key", "#tip"]) {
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
}, { colorScheme: "dark" });

onPage("kernels", "a path of the summary has its workers' time, and is revealed in the tree", async (page) => {
  assert.match(await page.locator("#top h3").textContent(), /workers counted/);
  const button = page.locator("#top button").nth(1);
  await button.click();
  const [[name]] = await page.locator("#selected-row").evaluateAll(cellsOf);
  assert.ok(name.startsWith((await button.locator(".name").textContent()).split(" › ").at(-1)), name);
});
