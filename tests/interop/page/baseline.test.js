// Comparing with a baseline, against `hpc-timer diff`.
import assert from "node:assert/strict";
import { command, frame, onPage, press, textTable, titledRows } from "./support.js";

async function rowOf(page, name) {
  await page.fill("#search", name);
  return (await titledRows(page)).find((it) => it.region.replace(/ \(.*/, "") === name);
}

onPage("changes", "a baseline gives changes in the table and colours in the graph", async (page) => {
  assert.match(await page.innerText("#headline"), /in the baseline, old\.json,/);
  const tint = (name) => frame(page, name).evaluate((it) => it.style.backgroundColor);
  assert.match(await tint("matmul"), /--slower\) 80%/);
  assert.match(await tint("cg"), /\) 0%/);
  assert.equal((await rowOf(page, "matmul"))["change %"], "+100.0%");

  const [added, removed] = [await rowOf(page, "multigrid"), await rowOf(page, "gone")];
  assert.deepEqual([added["change %"], added["change in calls"], added.change], ["added", "+1", `+${added["new total"]}`]);
  assert.deepEqual([removed["change %"], removed["change in calls"], removed.change], ["removed", "-1", `-${added["new total"]}`]);
  await page.locator("#grid-rows > div").first().click();
  assert.match(await page.innerText("#details"), /^gone.*only in the baseline/s);
  await press(page, "Time");
  assert.deepEqual(await titledRows(page), []);
});

onPage("caller", "the flat table does not blame a region for a new caller", async (page) => {
  await page.fill("#search", "check › dot");
  const ofNewPath = (await titledRows(page)).at(-1);
  await press(page, "Flat");
  const dot = await rowOf(page, "dot");
  assert.deepEqual([dot.change, dot["change %"], dot["change in self"]], ["", "+0.0%", ""]);
  assert.deepEqual([dot["change from callers"], dot["change in calls"]], [ofNewPath.change, ofNewPath["change in calls"]]);
  assert.match(`${dot["change from callers"]} ${dot["change in calls"]}`, /^\+\d.* \+\d/);
  assert.notEqual(dot["old total"], dot["new total"]);
});

onPage("repeats", "repeats of several ranks are compared as diff compares them", async (page) => {
  const text = textTable(command("diff before after"), "call path");
  const [, old, now, change, percent] = text.find((it) => it[0] === "solve > exchange");
  const row = await rowOf(page, "exchange");
  assert.deepEqual([row["old total"], row["new total"], row.change, row["change %"]], [old, now, change, `${percent}%`]);
  assert.equal((await rowOf(page, "solve"))["change %"], "+0.0%, noise");
  assert.match(await page.innerText("#summary"), /per run.*3 old runs and 3 new runs.*slowest rank's/s);
  await press(page, "Flat");
  assert.deepEqual([(await rowOf(page, "exchange")).change, (await rowOf(page, "solve"))["change %"]], [change, "+0.0%, noise"]);
});
