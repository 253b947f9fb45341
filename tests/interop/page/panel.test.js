// The side panel, against the text views.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertNear, cellsOf, command, nanosecondsOf, onPage, plainText, selectPath, textTable } from "./support.js";

/** The panel's list of figures, each with its text for the path and for the region. */
async function figuresOf(page) {
  const cells = await page.locator("#figures > *").allTextContents();
  return Object.fromEntries(cells.flatMap((title, at) => (at % 3 === 0 ? [[title, cells.slice(at + 1, at + 3)]] : [])));
}

onPage("kernels", "a selected region has its source, callers, durations and point", async (page) => {
  await page.fill("#search", "spmv");
  await page.locator("#grid-rows > div", { hasText: "Sparse::spmv" }).first().click();
  assert.match(await page.innerText("#source"), /^examples\/kernels\/cg\.rs:\d+$/);
  assert.match(await page.innerText("#quantiles"), /^min.*median.*p90.*p99.*max/);
  assert.match(await page.locator("#roofline svg .selected title").textContent(), /^Sparse::spmv: /);
  await page.getByRole("group", { name: "Calls" }).getByRole("button", { name: "rows" }).click();
  assert.match(await page.innerText("#details"), /^rows.*SELF TIME OVER 2 THREADS/s);
  await page.locator("#roofline svg .point", { hasText: "product[ijk]" }).locator(".number").last().click();
  assert.equal(await page.innerText("#details h2"), "product[ijk]");
});

onPage("drift", "a region's panel draws its history, and words the change", async (page) => {
  const heights = await page.locator("#history .column").evaluateAll((bars) => bars.map((it) => it.offsetHeight));
  assert.deepEqual([heights.length, heights[20], Math.round(heights[40] / heights[0])], [41, 0, 3]);
  assert.match(await page.innerText("#history-facts"), /^first.call.1\.00.ms · highest.bar.3\.00.ms · trend.2\.27×$/);
  assert.equal(await page.innerText("#details .finding"), "2.3× slower at the end than at the start");
  await page.locator("#history .column").last().hover();
  assert.match(await page.innerText("#tip"), /^from 1\.40 s\s2 calls, mean 3\.00 ms$/);
});

onPage("kernels", "a region's panel has the figures, quantiles and callers of the text views", async (page) => {
  await selectPath(page, "cg › set up");
  await page.getByRole("button", { name: /^All \d+ paths$/ }).click();
  const report = command("report kernels.json --view flat,callers --threshold 0 --width 300");
  const [, , , own, total, calls] = textTable(report, "flat profile").find((it) => it[0] === "set up");
  const figures = await figuresOf(page);
  assert.deepEqual([figures.self, figures.total, figures.calls].map(([, ofRegion]) => ofRegion), [own, total, calls]);
  assert.equal(await plainText(page, "#quantiles"), command("report kernels.json --histogram", ["set up"]).split("\n").find((it) => it.startsWith("min ")));
  const callers = await page.getByRole("group", { name: "Called by" }).locator("> *").allTextContents();
  assert.ok(callers.length >= 6);
  for (let at = 0; at < callers.length; at += 3) {
    assert.match(report, new RegExp(`${callers[at]} +${callers[at + 1].replace("×", "")} +${callers[at + 2]}`));
  }
});

onPage("kernels", "a call path's panel has that path's own figures, threads and source line", async (page) => {
  const { paths, regions } = JSON.parse(readFileSync("kernels.json", "utf8"));
  const nameOf = (path) => regions[path?.region]?.name ?? "";
  const spmv = paths.find((it) => nameOf(it) === "rows" && nameOf(paths[it.parent]).endsWith("spmv"));
  await selectPath(page, "solve › spmv › rows");
  assert.equal(await page.innerText("#chain"), "cg › solve › Sparse::spmv › rows");
  const { "": headings, calls, total } = await figuresOf(page);
  const ofAll = paths.filter((it) => nameOf(it) === "rows").reduce((sum, it) => sum + it.outermost.count, 0);
  assert.deepEqual([headings, calls], [["this path", "all paths"], [spmv.outermost.count, ofAll].map((it) => it.toLocaleString("en"))]);
  assert.notEqual(total[0], total[1]);
  const [, least, most] = (await plainText(page, "#quantiles")).match(/^min (\S+ \S+) .* max (.*)$/);
  assertNear(nanosecondsOf(least) / spmv.outermost.durations.min_ns, 1, 0.006);
  assertNear(nanosecondsOf(most) / spmv.outermost.durations.max_ns, 1, 0.006);
  const [, slowest] = (await page.innerText("#details .spread")).match(/max (.*), on/);
  assertNear(nanosecondsOf(slowest) / Math.max(...spmv.threads.map((it) => it.exclusive_ns)), 1, 0.006);
  for (const kernel of ["matmul", "cg", "multigrid"]) {
    await selectPath(page, `${kernel} › set up`);
    const [, file, line] = (await page.innerText("#source")).match(/^(.*):(\d+)$/);
    assert.equal(file, `examples/kernels/${kernel}.rs`);
    assert.match(readFileSync(new URL(`../../../${file}`, import.meta.url), "utf8").split("\n")[line - 1], /region!\("set up"/);
  }
  await page.getByRole("button", { name: /^All \d+ paths$/ }).click();
  assert.match(await page.innerText("#source"), /, and elsewhere$/);
});

onPage("sampled", "a sampled region's panel has the functions and the source of the text views", async (page) => {
  const report = command("report sampled.json --view functions,lines --threshold 0 --width 300");
  const [[, time, samples], ...rows] = textTable(report, "functions");
  assert.equal(await page.innerText(".sampled > p"), `${time}, with ${samples} samples`);
  const sampledRow = ([name, share, error, time, , line]) => [name, `${share}%`, line, `${error} · ${time}`];
  assert.deepEqual((await page.locator(".function").evaluateAll(cellsOf)).slice(0, 2), rows.slice(0, 2).map(sampledRow));

  const [heading, ...lines] = report.split("\n\n").find((it) => it.startsWith("solve, in ")).trimEnd().split("\n");
  assert.equal(`solve, in ${await page.innerText(".excerpt p")}`, heading);
  const found = await page.locator(".excerpt .line").evaluateAll(cellsOf);
  assert.deepEqual(found.map(([share, number, text]) => `${share.padStart(6)} ${number.padStart(6)}  ${text}`.trimEnd()), lines);
  assert.ok(found.some(([share, , text]) => share && text.includes("The hottest line")));

  await selectPath(page, "nap");
  assert.match(await page.innerText(".sampled"), /with 0 samples\s+\(asleep\)\s+99/);
  assert.equal(await page.locator(".excerpt").count(), 0);
});

onPage("unresolved", "the command names the samples, and a launcher's panel has those of its workers", async (page) => {
  const rows = textTable(command("report unresolved.json --view functions --threshold 0 --width 300"), "functions");
  const at = rows.findIndex((it) => it[0] === "product[ijk] › rows");
  await page.fill("#search", "product[ijk]");
  await page.locator("#grid-rows > div", { hasText: "product[ijk]" }).click();
  const section = page.locator(".sampled", { hasText: "on its workers" });
  assert.match(await section.locator("> p").innerText(), new RegExp(`^${rows[at][1]}, with ${rows[at][2]} sample`));
  assert.deepEqual((await section.locator(".function").evaluateAll(cellsOf))[0].slice(0, 2), [rows[at + 1][0], `${rows[at + 1][1]}%`]);
  assert.match(await section.innerText(), /::/);
});

onPage("counted", "a trace knows each path's source line too", async (page) => {
  for (const kernel of ["transpose", "cg"]) {
    await selectPath(page, `${kernel} › set up`);
    assert.match(await page.innerText("#source"), new RegExp(`^examples/kernels/${kernel}.rs:\\d+$`));
  }
});
