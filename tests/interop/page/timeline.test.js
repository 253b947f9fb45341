// The timeline, against the calls and the messages of the Chrome export.
import assert from "node:assert/strict";
import { LEVEL_HEIGHT, canvasTexts, coloursAt, findBelow, longestOf, lookAt, pointOn, themeColour, timesIn, traceOf } from "./canvas.js";
import { assertNear, command, isInSight, nanosecondsOf, onPage, plainText, press, selectPath, titledRows } from "./support.js";

const callsOf = (trace, name, track) => traceOf(trace).calls.filter((it) => it.name === name && (!track || it.track === track));
const lengthInView = async (page) => nanosecondsOf(await page.innerText("#timeline-range"));
const stretchInView = (page) => page.evaluate(() => ["from", "to"].map((it) => Number(new URLSearchParams(location.hash.slice(1)).get(it))));
const tipText = (page) => page.locator("#tip").evaluate((it) => (it.hidden ? "" : it.textContent));

async function assertPicked(page, { name, track, start, end }) {
  const text = await page.innerText("#picked");
  const [, length] = text.match(new RegExp(`^${name} · (.*), on ${track} · from`));
  [length, ...timesIn(text)].forEach((it, at) => assertNear(nanosecondsOf(it), [end - start, start, end][at], (end - start) / 100 + 1));
}

onPage("ring", "a click picks one call, which stays described, and can be zoomed to", async (page) => {
  const call = callsOf("ring", "exchange", "rank 1 main")[3];
  const next = callsOf("ring", "cycle", "rank 1 main").find((it) => it.start >= call.end && it.depth === call.depth);
  const { x, y } = await pointOn(page, call);
  await page.mouse.click(x, y);
  await page.mouse.move(0, 0);
  await assertPicked(page, call);
  assert.equal(await page.innerText("#details h2"), "exchange");
  await press(page, "Whole run");
  await assertPicked(page, call);
  await press(page, "Next");
  await assertPicked(page, next);
  await press(page, "Zoom to it");
  assertNear((await lengthInView(page)) / (next.end - next.start), 1.5, 0.02);
});

onPage("ring", "the panel leads to the longest call of a region, and of one path", async (page) => {
  for (const [chain, caller] of [["sweep › rows › dot", "rows"], ["solve › dot", "solve"]]) {
    await selectPath(page, chain);
    await page.click("#longest");
    await assertPicked(page, longestOf(callsOf("ring", "dot").filter((it) => it.caller === caller)));
    assert.ok(await isInSight(page.locator("#picked")));
  }
  await page.getByRole("button", { name: /^All \d+ paths$/ }).click();
  assert.equal((await plainText(page, "#longest")).split(", ")[1], (await plainText(page, "#quantiles")).split("max ")[1]);
});

onPage("ring", "a drag moves the view, and with Shift it zooms to a range", async (page) => {
  const x = await lookAt(page, 3e6, 5e6);
  const y = (await page.locator("#tracks-canvas").boundingBox()).y + 40;
  const drag = async (from, to) => {
    await page.mouse.move(x(from), y);
    await page.mouse.down();
    await page.mouse.move(x(to), y, { steps: 4 });
    await page.mouse.up();
  };
  await drag(4.5e6, 3.5e6);
  await page.keyboard.down("Shift");
  await drag(3.5e6, 4e6);
  await page.keyboard.up("Shift");
  (await stretchInView(page)).forEach((time, at) => assertNear(time, [4.5e6, 5e6][at], 1e4));
});

onPage("ring", "a message tells its ends, times, size and tag", async (page) => {
  const message = traceOf("ring").messages.find((it) => it.tag === 9);
  const length = message.end - message.start;
  const x = (await lookAt(page, message.start - length / 2, message.end + length / 2))(message.start + length / 2);
  const y = await findBelow(page, x, /^Message.*tag 9/);
  await page.mouse.click(x, y);
  for (const place of ["#tip", "#picked"]) {
    const text = await page.innerText(place);
    assert.match(text, /^Message from rank 1 main to rank 0 main\W+800 B, tag 9/);
    timesIn(text).forEach((it, at) => assertNear(nanosecondsOf(it), [message.start, message.end][at], length / 100));
  }
});

for (const deviceScaleFactor of [0.8, 2]) {
  onPage("ring", `a call has its true length at a zoom of ${100 * deviceScaleFactor}%`, async (page) => {
    const [call] = callsOf("ring", "sweep", "rank 0 main");
    const { x, y, xOf } = await pointOn(page, call);
    const colours = await coloursAt(page, y + 6);
    assertNear(colours.indexOf(colours[x]), xOf(call.start), 3);
    assertNear(colours.lastIndexOf(colours[x]), xOf(call.end), 3);
  }, { deviceScaleFactor });
}

/** Shows all of `solve`, and gives the place of any time, and the line on which each rank has that call. */
async function lookAtRanks(page, fields) {
  const solves = callsOf("ranks", "solve");
  const [start, end] = [Math.min(...solves.map((it) => it.start)), Math.max(...solves.map((it) => it.end))];
  const lines = [];
  for (const call of solves) {
    // A rank sends nothing to itself, so with that pair marked no message lies over the call.
    const x = await lookAt(page, call.end - 200, call.end, { pair: "0_0" });
    lines.push(await findBelow(page, x(call.end - 100), new RegExp(`^solve\n.*on ${call.track}\n`)));
  }
  return { x: await lookAt(page, start, end, { critical: 0, ...fields }), lines };
}

onPage("ranks", "a search lights every match on every rank", async (page) => {
  const [{ x, lines }, accent] = [await lookAtRanks(page, { search: "MPI_Isend" }), await themeColour(page, "accent")];
  const dim = await themeColour(page, "dim");
  for (const [rank, y] of lines.entries()) {
    const [colours, calls] = [await coloursAt(page, y + 2 * LEVEL_HEIGHT), callsOf("ranks", "MPI_Isend", `rank ${rank} main`)];
    const isLit = (call) => colours.slice(x(call.start) - 1, x(call.start) + 5).some((it) => it !== dim && !it.endsWith(",0"));
    assert.ok(calls.length >= 40 && calls.every(isLit) && colours.includes(accent), `rank ${rank}`);
    assert.ok(!(await coloursAt(page, y + LEVEL_HEIGHT)).includes(accent));
  }
});

onPage("ranks", "the planted delay differs from its neighbours, and has a label", async (page) => {
  const cells = await page.locator("#heat-map > *").allInnerTexts();
  const at = cells.indexOf("planted delay");
  assert.deepEqual(cells.slice(1, 5), ["rank 0", "rank 1", "rank 2", "rank 3"]);
  assert.deepEqual(cells.slice(at + 1, at + 5).map(Boolean), [false, false, true, false]);

  const swatches = await page.locator("#grid-rows .swatch").evaluateAll((all) => all.map((it) => [it.nextSibling.data.replace(/ \(.*/, ""), getComputedStyle(it).backgroundColor]));
  const hueOf = (name) => parseFloat(new Map(swatches).get(name).split(" ").at(-1));
  ["solve", "sweep", "exchange_halos", "MPI_Allreduce"].forEach((it) => assert.ok(Math.abs(hueOf(it) - hueOf("planted delay")) >= 40, it));

  const [{ start, end }] = callsOf("ranks", "planted delay").sort((a, b) => a.end - a.start - (b.end - b.start));
  const { width } = await page.locator("#tracks-canvas").boundingBox();
  await lookAt(page, start, start + ((end - start) * width) / 65);
  assert.ok((await canvasTexts(page)).some(({ text }) => /^pla.*…$/.test(text)));
});

onPage("ring", "keys work without a click, and the tip follows them", async (page) => {
  const call = callsOf("ring", "exchange", "rank 0 main")[4];
  const { x, y } = await pointOn(page, call);
  await page.mouse.move(x, y);
  const before = await page.innerText("#tip");
  for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  const after = await tipText(page);
  await page.mouse.move(x, y + 1);
  assert.ok(before.startsWith("exchange") && after !== before);
  assert.equal(after, await tipText(page));
  for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  assert.equal(await page.innerText("#tip"), before);

  await page.locator("#tracks").focus();
  for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
  await assertPicked(page, call);
  await page.keyboard.press("-");
  assertNear((await lengthInView(page)) / (call.end - call.start), 4, 0.05);
});

onPage("ring", "a tap shows a call, and a finger drags all the way", async (page) => {
  const call = callsOf("ring", "exchange", "rank 0 main")[4];
  const { x, y, xOf } = await pointOn(page, call);
  await page.touchscreen.tap(x, y);
  await assertPicked(page, call);

  const [session, [before]] = [await page.context().newCDPSession(page), await stretchInView(page)];
  const touch = (type, ...places) => session.send("Input.dispatchTouchEvent", { type, touchPoints: places.map((x) => ({ x, y })) });
  await touch("touchStart", xOf(call.end));
  for (const share of [0.1, 0.3, 0.6, 1]) await touch("touchMove", xOf(call.end - share * (call.end - call.start)));
  await touch("touchEnd");
  await press(page, "Clear");
  assertNear(((await stretchInView(page))[0] - before) / (call.end - call.start), 1, 0.02);
}, { hasTouch: true });

onPage("limit", "a trace that reached its limit says so, and the tables are the profile's", async (page) => {
  assert.match(await page.innerText("#timeline-notes"), /stopped early, at its limit/);
  await press(page, "Flat");
  assert.equal((await titledRows(page)).find((it) => it.region.startsWith("step")).calls, "40,000");
  await page.getByLabel("Region", { exact: true }).selectOption("step");
  const { total } = JSON.parse(command("table limit -r step --json"));
  assert.ok(total < 40_000 && (await page.innerText("#calls-grid")).includes(total.toLocaleString("en")));
  assert.match(await page.innerText("#calls-notes"), /stopped early/);
  await page.locator("#calls-grid button", { hasText: /\d/ }).first().click();
  assert.match(await page.innerText("#marked"), /^Marked: [\d,]+ of the [\d,]+ calls of step/);
});

onPage("dense", "short calls are drawn as one block, in which a search still finds each region", async (page) => {
  assert.match(await page.innerText("#timeline-notes"), /one striped block/);
  await selectPath(page, "main › work[0]");
  await page.click("#longest");
  for (const key of "....,,,,,,,,") if (!/too short/.test(await page.innerText("#picked"))) await page.keyboard.press(key);
  const [, calls] = (await page.innerText("#picked")).match(/^(\d+) calls, too short to draw apart; mostly work/);
  await page.keyboard.press("z");
  await page.keyboard.press("Escape");

  // The block has both tags, and only one of them is its main region. A dimmed block has a faint label.
  const ink = await page.evaluate(() => getComputedStyle(document.body).getPropertyValue("--ink"));
  for (const [search, isLit] of [["work[0]", true], ["work[1]", true], ["solve", false]]) {
    await page.fill("#search", search);
    assert.equal((await canvasTexts(page)).some((it) => it.text === `${calls} calls` && it.ink === ink), isLit, search);
  }
});
