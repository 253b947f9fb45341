// Finding things on the timeline's canvas by what a reader sees there, and the truth about them by an export.
import { command, visit } from "./support.js";

export const LEVEL_HEIGHT = 16;

const traces = new Map();

function readTrace(folder) {
  const { traceEvents } = JSON.parse(command(`export ${folder} -f chrome -o -`));
  const named = (kind, key) => new Map(traceEvents.filter((it) => it.name === kind).map((it) => [it[key], it.args.name]));
  const [processes, threads] = [named("process_name", "pid"), named("thread_name", "tid")];
  const [calls, messages, stacks] = [[], new Map(), new Map([...threads.keys()].map((it) => [it, []]))];
  for (const { ph, name, pid, tid, ts, id, args } of traceEvents) {
    const [time, track, stack] = [Math.round(1000 * ts), `${processes.get(pid)} ${threads.get(tid)}`, stacks.get(tid)];
    if (ph === "B") stack.push({ name, track, start: time, depth: stack.length, caller: stack.at(-1)?.name });
    if (ph === "E") calls.push({ ...stack.pop(), end: time });
    if (ph === "s") messages.set(id, { ...messages.get(id), ...args, sender: track, start: time });
    if (ph === "f") messages.set(id, { ...messages.get(id), receiver: track, end: time });
  }
  return { calls, messages: [...messages.values()] };
}

/** A trace's calls and messages, with times in nanoseconds. */
export const traceOf = (folder) => traces.get(folder) ?? traces.set(folder, readTrace(folder)).get(folder);

export const longestOf = (calls) => calls.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a));

/** Shows a stretch of time, and gives the place in the window of any time in it. */
export async function lookAt(page, from, to, fields = {}) {
  await visit(page, { from: 0, to: 1e15 });
  await page.locator("#timeline").evaluate((it) => it.scrollIntoView());
  // The axis has its first tick at 0.
  const [start, right] = await page.locator("#tracks-canvas").evaluate((canvas) => {
    const { left, width } = canvas.getBoundingClientRect();
    const row = canvas.getContext("2d").getImageData(0, Math.round((19 * canvas.width) / width), canvas.width, 1).data;
    return [left + ((row.findIndex((it, at) => at % 4 === 3 && it > 0) >> 2) * width) / canvas.width, left + width];
  });
  await visit(page, { from: Math.round(from), to: Math.round(to), ...fields });
  return (time) => start + ((time - from) / (to - from)) * (right - start);
}

/** Moves the pointer down the canvas at `x`, and gives the middle of the first stretch whose tip matches. */
export const findBelow = (page, x, pattern) => page.locator("#tracks-canvas").evaluate((canvas, [x, source]) => {
  const [{ top, bottom }, tip, found] = [canvas.getBoundingClientRect(), document.getElementById("tip"), []];
  for (let y = Math.ceil(top); y < bottom; y++) {
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y, bubbles: true }));
    if (!tip.hidden && new RegExp(source, "s").test(tip.textContent)) found.push(y);
    else if (found.length > 0) break;
  }
  if (found.length === 0) throw new Error(`no tip matches ${source}`);
  return found[found.length >> 1];
}, [Math.round(x), pattern.source]);

/** Zooms to a call, which then fills the middle half of the view. It gives a point on it. */
export async function pointOn(page, { name, track, start, end }, fields) {
  const x = await lookAt(page, start - (end - start) / 2, end + (end - start) / 2, fields);
  const middle = Math.round(x((start + end) / 2));
  return { x: middle, y: await findBelow(page, middle, new RegExp(`^${name}\n.*on ${track}\n`)), xOf: x };
}

/** The colours along one line of the window, as `r,g,b,a`, by their `x`. */
export const coloursAt = (page, y) => page.locator("#tracks-canvas").evaluate((canvas, y) => {
  const { left, top, width } = canvas.getBoundingClientRect();
  const scale = canvas.width / width;
  const row = canvas.getContext("2d").getImageData(0, Math.floor((y - top) * scale), canvas.width, 1).data;
  const colour = (_, x) => (x < left ? "" : row.subarray(4 * Math.floor((x - left) * scale)).subarray(0, 4).join());
  return Array.from({ length: left + width }, colour);
}, y);

/** One of the theme's colours, in the same form. */
export async function themeColour(page, name) {
  const hex = await page.evaluate((name) => getComputedStyle(document.body).getPropertyValue(`--${name}`), name);
  return [...hex.match(/\w\w/g).map((it) => parseInt(it, 16)), 255].join();
}

/** The texts that the canvas has under the present view. */
export const canvasTexts = (page) => page.evaluate(() => {
  window.painted = [];
  dispatchEvent(new Event("resize"));
  const texts = window.painted;
  window.painted = null;
  return texts;
});

/** The start and the end in a description, such as the picked call's. */
export const timesIn = (text) => text.match(/(?:from|sent at) ([\d.]+ \S?s)(?: to|, received at) ([\d.]+ \S?s)/).slice(1);
