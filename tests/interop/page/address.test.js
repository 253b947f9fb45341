// The address mirrors the view, and the keyboard reaches everything.
import assert from "node:assert/strict";
import { back, frame, isInSight, onPage, press, sortBy, visit } from "./support.js";

/** All that a reader sees of the view. */
const seen = (page) => page.evaluate(() => [
  ...["frames", "grid", "details", "timeline", "calls", "matrix", "matches"].map((id) => document.getElementById(id).innerText),
  document.getElementById("search").value,
  document.documentElement.dataset.theme,
  document.getElementById("tracks-canvas").toDataURL(),
]);

onPage("ring", "a reload keeps the view, and Back undoes one step at a time", async (page) => {
  const steps = [
    () => frame(page, "exchange").click(),
    () => page.locator("#search").pressSequentially("MPI_"),
    () => press(page, "Flat"),
    () => sortBy(page, "calls"),
    () => page.click("#theme"),
    () => page.getByLabel("Rows", { exact: true }).selectOption("time"),
    () => press(page, "mean size"),
    () => page.click("#longest"),
    () => press(page, "Zoom in"),
  ];
  const views = [await seen(page)];
  for (const step of steps) {
    await step();
    views.push(await seen(page));
    assert.notDeepEqual(views.at(-1), views.at(-2), `${step}`);
  }
  await page.reload();
  assert.deepEqual(await seen(page), views.pop());
  assert.ok(await isInSight(page.locator("#picked")));
  while (views.length > 0) {
    await back(page);
    assert.deepEqual(await seen(page), views.pop(), `${steps[views.length]}`);
  }
});

onPage("ring", "an address that is mistyped, or from another page, does no harm", async (page) => {
  const always = "at theme region path zoom table columns sort rising toggled heat rows across cells matrix to critical".split(" ");
  // The timeline heeds only one picked thing, and one marked set.
  const others = [["call", "cell"], ["mark", "pair"], ["message", "cause"], ["wait", "from"]];
  for (const value of ["0", "99999", "x%", "0_99", "1_0_0_0_1", "0_99_5_9_1", "0_0_9_5_1", "9999999999999999999", "__proto__"]) {
    for (const fields of others) await visit(page, Object.fromEntries([...always, ...fields].map((it) => [it, value])));
    assert.ok(await page.innerText("#details h2"));
  }
});

onPage("ring", "Tab reaches every section, and the arrows move within each", async (page) => {
  const reached = new Set();
  await page.locator("nav a").first().focus();
  for (let presses = 0; !reached.has("details"); presses++) {
    assert.ok(presses < 100);
    await page.keyboard.press("Tab");
    reached.add(await page.evaluate(() => document.activeElement.closest("section, aside")?.id));
  }
  const sections = await page.locator("section:visible").evaluateAll((all) => all.map((it) => it.id));
  assert.deepEqual(sections.filter((it) => !reached.has(it)), []);

  await frame(page, "solve").click();
  await page.locator("#frames").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  assert.equal(await page.locator(".frame.above").count(), 1);
  assert.equal(await page.innerText("#details h2"), await page.locator(".frame.selected").getAttribute("aria-label"));

  await page.locator("#matrix-grid button").first().focus();
  await page.keyboard.press("ArrowRight");
  assert.match(await page.innerText("#tip"), /^rank 0\nrank 1: 1\.30 kB$/);
  await page.keyboard.press("Enter");
  assert.match(await page.innerText("#marked"), /from rank 0 to rank 1/);
});
