// The waits, their causes and the critical path, against `hpc-timer waits` and the Chrome export.
import assert from "node:assert/strict";
import { coloursAt, findBelow, lookAt, pointOn, themeColour, timesIn, traceOf } from "./canvas.js";
import { assertNear, cellsOf, command, isInSight, nanosecondsOf, onPage, press, textTable } from "./support.js";

/** The call in which a message was received. */
const receiving = (trace, { receiver, end }) => traceOf(trace).calls.find((it) => it.name.startsWith("MPI_") && it.track === receiver && it.start <= end && end <= it.end);

onPage("ranks", "the causes are the command's, and the planted delay leads to its waits", async (page) => {
  const text = command("waits ranks --top 100");
  assert.equal(await page.innerText("#first-cause"), `${text.split("\n")[0]}. See the causes.`);
  await press(page, "See the causes.");
  const found = (await page.locator("#causes button").evaluateAll(cellsOf)).map(([name, rank, , caused, direct]) => [name, caused, rank, direct]);
  assert.deepEqual(found.slice(0, 3), textTable(text, "causes").slice(0, 3).map(([name, caused, , rank, direct]) => [name, caused, rank, direct]));

  await page.locator("#causes button", { hasText: "planted delay" }).click();
  assert.ok(await isInSight(page.locator("#picked")));
  assert.match(await page.innerText("#marked"), /^Marked: \d+ waits? mostly due to solve › planted delay on rank 2\.$/);
  assert.match(await page.innerText("#picked"), /rank [013] main waited .* for rank \d main · from .* · mostly due to solve › planted delay on rank 2$/);
});

onPage("ranks", "among many messages, those that held someone up stand out, and tell their wait", async (page) => {
  await page.locator("#tracks").focus();
  assert.match(await page.innerText("#timeline-messages"), /^240 messages in view; drawn are the \d+ with the longest waits/);
  await page.keyboard.press("m");
  await page.keyboard.press("z");
  const text = await page.innerText("#picked");
  const [, sender, receiver, waited] = text.match(/^Message from (.*) to (.*?) · 1\.62 kB, tag 0 · .* the receiver waited (.*) for the other$/);
  const sent = nanosecondsOf(timesIn(text)[0]);
  const [message] = traceOf("ranks").messages.filter((it) => it.sender === sender && it.receiver === receiver).sort((a, b) => Math.abs(a.start - sent) - Math.abs(b.start - sent));
  const sending = traceOf("ranks").calls.find((it) => it.name === "MPI_Isend" && it.track === sender && it.start <= message.start && message.start <= it.end);
  const { start } = receiving("ranks", message);
  assertNear(nanosecondsOf(waited) / (sending.start - start), 1, 0.006);

  // The wait lies under the receiver's call, and ends as the send begins.
  const x = await lookAt(page, start, sending.start + (sending.start - start) / 4, { pair: "0_0", critical: 0 });
  const y = await findBelow(page, x((start + sending.start) / 2), new RegExp(`^late sender\n${receiver} waited ${waited} for ${sender}\n`));
  assertNear((await coloursAt(page, y - 2)).lastIndexOf(await themeColour(page, "wait"), x(sending.start) + 1), x(sending.start), 3);
});

onPage("ring", "the critical path is on the rank that the other waits for, and can be hidden", async (page) => {
  // Rank 1 starts later, so rank 0 waits for it in the first barrier.
  const [early, late] = ["rank 0 main", "rank 1 main"].map((track) => traceOf("ring").calls.find((it) => it.name === "MPI_Barrier" && it.track === track));
  const call = { ...early, name: "warm up", end: early.start + (late.start - early.start) / 2 };
  const [{ x }, green] = [await pointOn(page, call), await themeColour(page, "critical")];
  const greenLines = () => page.locator("#tracks-canvas").evaluate((canvas, [x, green]) => {
    const { left, top } = canvas.getBoundingClientRect();
    const column = canvas.getContext("2d").getImageData(x - left, 0, 1, canvas.height).data;
    return [...Array(canvas.height).keys()].filter((y) => column.subarray(4 * y, 4 * y + 4).join() === green).map((y) => top + y);
  }, [x, green]);
  const ofEarly = await findBelow(page, x, /^wait at barrier\nrank 0 main waited .* for rank 1 main/);
  const lines = await greenLines();
  assert.ok(lines.length === 3 && lines[0] > ofEarly, `${lines}`);
  await press(page, "Critical path");
  assert.deepEqual(await greenLines(), []);
});

onPage("counted", "a run with threads and no MPI has a critical path, and no causes", async (page) => {
  assert.equal(await page.innerText("#first-cause"), `${command("waits counted").split("\n")[0]}. See the critical path.`);
  assert.deepEqual([await page.isVisible("#timeline-critical"), await page.isVisible("#waits")], [true, false]);
});
