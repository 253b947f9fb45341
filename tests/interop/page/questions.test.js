// The tables of calls and the matrix of messages, against `hpc-timer table`.
import assert from "node:assert/strict";
import { timesIn, traceOf } from "./canvas.js";
import { assertNear, command, isInSight, nanosecondsOf, onPage, press } from "./support.js";

const choose = (page, menu, option) => page.getByLabel(menu, { exact: true }).selectOption(option);

/** The cells that have a figure, each as its row, its column and its text. */
async function filledCells(page, grid) {
  const labels = await page.locator(`${grid} button`).evaluateAll((all) => all.map((it) => it.ariaLabel));
  return labels.map((it) => it.match(/^(.*)\n(.*): (.*)$/).slice(1)).filter(([, , text]) => !text.startsWith("no "));
}

async function assertAgrees(page, grid, question) {
  const { rows, columns, cells, unit } = JSON.parse(command(`table ${question} --json`));
  const expected = cells.flatMap((row, at) => row.flatMap((figure, column) => (figure === null ? [] : [[rows[at], columns[column], figure]])));
  const found = await filledCells(page, grid);
  assert.deepEqual(found.map((it) => it.slice(0, 2)), expected.map((it) => it.slice(0, 2)));
  const figureOf = (text) => (unit === "s" ? nanosecondsOf(text) / 1e9 : parseFloat(text.replaceAll(",", "")) * (text.endsWith("kB") ? 1000 : 1));
  found.forEach(([, , text], at) => assertNear(figureOf(text), expected[at][2], 0.006 * expected[at][2]));
}

onPage("counted", "the table of calls gives the command's answers, with counters too", async (page) => {
  for (const [region, rows, columns, cells, statistic] of [
    ["rows", "thread", "duration", "calls", "calls"],
    ["dot", "time", "duration", "time", "time"],
    ["dot", "thread", "duration", "mean page-faults", "mean:page-faults"],
    ["axpy", "thread", "GFLOP/s", "mean duration", "mean:duration"],
    ["dot", "time", "duration", "mean user-time", "mean:user-time"],
  ]) {
    for (const [menu, option] of Object.entries({ Region: region, Rows: rows, Columns: columns, Cells: cells })) await choose(page, menu, option);
    const question = `counted -r ${region} --rows ${rows} --columns ${columns} --cells ${statistic}`;
    await assertAgrees(page, "#calls-grid", question);
    const text = command(`table ${question} --width 300`);
    assert.equal(await page.innerText("#calls-correlation"), text.match(/^correlation.*/m)?.[0] ?? "");
    assert.deepEqual(await page.locator("#calls-notes li").allTextContents(), text.match(/(?<=^note: ).*/gm) ?? []);
  }
});

onPage("ring", "a cell leads to its calls on the timeline", async (page) => {
  await choose(page, "Region", "exchange");
  await assertAgrees(page, "#calls-grid", "ring -r exchange --rows rank");
  const [row, column, count] = (await filledCells(page, "#calls-grid")).find(([row, , count]) => row === "rank 1" && count > 2);
  await page.getByLabel(`${row}\n${column}`).click();
  assert.equal(await page.innerText("#marked"), `Marked: ${count} calls of exchange: ${row}, duration ${column}.`);
  assert.ok(await isInSight(page.locator("#tracks")));

  const [least, most] = column.split(" to ").map(nanosecondsOf);
  const expected = traceOf("ring").calls.filter((it) => it.name === "exchange" && it.track === "rank 1 main" && it.end - it.start >= least && it.end - it.start < most);
  assert.equal(expected.length, Number(count));
  for (let step = 0; step < count; step++) await page.keyboard.press(",");
  for (const { start } of expected) {
    assertNear(nanosecondsOf(timesIn(await page.innerText("#picked"))[0]), start, most / 100);
    await page.keyboard.press(".");
  }
});

onPage("ring", "the matrix says who sends how much to whom, and leads to those messages", async (page) => {
  await assertAgrees(page, "#matrix-grid", "ring --rows rank --columns partner --cells sum:size");
  await press(page, "messages");
  await assertAgrees(page, "#matrix-grid", "ring --rows rank --columns partner --cells calls");
  await page.locator("#matrix-grid").getByLabel("rank 1\nrank 0").click();
  assert.equal(await page.innerText("#marked"), "Marked: 13 messages on the timeline from rank 1 to rank 0.");
  assert.match(await page.innerText("#picked"), /^Message from rank 1 main to rank 0 main/);
  assert.match(await page.innerText("#timeline-messages"), /^13 messages in view/);
});
