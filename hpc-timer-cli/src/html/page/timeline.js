// The trace: a track for each thread, on one canvas that shows what is scrolled into view.
import { byId, showNotes, showTip } from "./dom.js";
import { data, hue, isMatch, on, select, state } from "./state.js";

const [LEVEL_HEIGHT, TRACK_GAP, AXIS_HEIGHT, NAME_WIDTH, TALLEST_VIEW] = [16, 8, 22, 130, 560];
const SHORTEST_VIEW = 100;

const view = { from: 0, to: 1, tracks: [], height: 0 };

const canvas = () => byId("tracks-canvas");
const pixelsPerNs = () => (canvas().clientWidth - NAME_WIDTH) / (view.to - view.from);
const xOf = (time, scale) => NAME_WIDTH + (time - view.from) * scale;

/** With enough digits to tell apart times that are `step` from each other. */
function timeText(nanoseconds, step = nanoseconds / 100) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([it]) => nanoseconds >= it) ?? [1, "ns"];
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)));
  return `${(nanoseconds / size).toFixed(Math.max(0, digits))} ${unit}`;
}

function unpack() {
  for (const { name, levels, marks } of data.timeline.tracks) {
    const blocksOf = (numbers) => {
      const blocks = [];
      for (let at = 0, end = 0; at < numbers.length; at += 4) {
        const start = end + numbers[at];
        end = start + numbers[at + 1];
        blocks.push({ start, end, region: numbers[at + 2], calls: numbers[at + 3] });
      }
      return blocks;
    };
    view.tracks.push({ name, marks, levels: levels.map(blocksOf), top: view.height + TRACK_GAP });
    view.height += TRACK_GAP + Math.max(levels.length, 1) * LEVEL_HEIGHT;
  }
}

/** The place of the first block that ends at `time` or later. */
function firstFrom(blocks, time) {
  let [low, high] = [0, blocks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = blocks[middle].end < time ? [middle + 1, high] : [low, middle];
  }
  return low;
}

function drawLevel(pen, blocks, y, paints) {
  const scale = pixelsPerNs();
  let painted = 0;
  for (let at = firstFrom(blocks, view.from); blocks[at]?.start <= view.to; at++) {
    const { start, end, region, calls } = blocks[at];
    const left = Math.max(xOf(start, scale), NAME_WIDTH);
    const width = Math.max(Math.min(xOf(end, scale), canvas().width) - left, 1);
    if (width === 1 && left + 0.5 < painted) continue;
    painted = left + width;
    const [label, , number] = data.timeline.regions[region];
    pen.globalAlpha = isMatch(number) ? 1 : 0.15;
    pen.fillStyle = paints.regions[region];
    pen.fillRect(left, y, width > 4 ? width - 0.6 : width, LEVEL_HEIGHT - 1);
    pen.fillStyle = paints.stripe;
    if (calls > 1) [3, 7, 11].forEach((offset) => pen.fillRect(left, y + offset, width, 1.5));
    pen.fillStyle = paints.ink;
    if (number !== null && number === state.region) pen.fillRect(left, y + LEVEL_HEIGHT - 3, width, 2);
    const text = calls > 1 ? `${calls} calls` : label;
    if (width > 24 && pen.measureText(text).width < width - 6) pen.fillText(text, left + 3, y + 11);
  }
  pen.globalAlpha = 1;
}

function drawMessages(pen, yOf, paints) {
  const scale = pixelsPerNs();
  const inView = data.timeline.messages.filter(([, sent, , received]) => sent <= view.to && received >= view.from);
  const bottom = (track) => yOf(view.tracks[track]) + view.tracks[track].levels.length * LEVEL_HEIGHT - 4;
  pen.strokeStyle = pen.fillStyle = paints.ink;
  pen.globalAlpha = Math.max(0.08, Math.min(0.7, 40 / inView.length));
  for (const [from, sent, to, received] of inView) {
    pen.beginPath();
    pen.moveTo(xOf(sent, scale), bottom(from));
    pen.lineTo(xOf(received, scale), bottom(to));
    pen.stroke();
    pen.fillRect(xOf(received, scale) - 2, bottom(to) - 2, 4, 4);
  }
  pen.globalAlpha = 1;
}

function drawAxis(pen, paints) {
  const [scale, width] = [pixelsPerNs(), canvas().clientWidth];
  const rough = 130 / scale;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, decade * [1, 2, 5, 10].find((it) => it * decade >= rough));
  pen.clearRect(0, 0, width, AXIS_HEIGHT);
  pen.fillStyle = paints.faint;
  for (let time = Math.ceil(view.from / step) * step; time <= view.to; time += step) {
    pen.fillRect(xOf(time, scale), AXIS_HEIGHT - 16, 1, 14);
    pen.fillText(time ? timeText(time, step) : "0", xOf(time, scale) + 4, AXIS_HEIGHT - 7);
  }
  byId("timeline-range").textContent = `${timeText(view.to - view.from)} in view`;
}

function drawTimeline() {
  const [width, height] = [canvas().clientWidth, canvas().clientHeight];
  Object.assign(canvas(), { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas().getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(document.body);
  const [ink, faint, stripe, saturation, lightness] = ["ink", "faint", "stripe", "saturation", "lightness"].map((it) => style.getPropertyValue(`--${it}`));
  const paint = ([label, isMpi], at) => (at === 0 ? faint : `hsl(${hue(label, isMpi)} ${saturation} ${lightness})`);
  const paints = { ink, faint, stripe, regions: data.timeline.regions.map(paint) };
  pen.font = `11px ${style.fontFamily}`;

  const yOf = (track) => AXIS_HEIGHT + track.top - byId("tracks").scrollTop;
  const inView = view.tracks.filter((it) => yOf(it) < height && yOf(it) + (it.levels.length + 1) * LEVEL_HEIGHT > 0);
  for (const track of inView) {
    track.levels.forEach((blocks, depth) => drawLevel(pen, blocks, yOf(track) + depth * LEVEL_HEIGHT, paints));
    pen.fillStyle = ink;
    track.marks.forEach(([time]) => pen.fillRect(xOf(time, pixelsPerNs()) - 1, yOf(track) - 5, 2, 5));
  }
  drawMessages(pen, yOf, paints);
  pen.clearRect(0, 0, NAME_WIDTH, height);
  pen.fillStyle = ink;
  inView.forEach((track) => pen.fillText(track.name, 0, yOf(track) + 11, NAME_WIDTH - 8));
  drawAxis(pen, paints);
}

function look(from, length) {
  const [first, last] = data.timeline.bounds;
  const fitting = Math.max(Math.min(length, last - first), SHORTEST_VIEW);
  view.from = Math.max(first, Math.min(from, last - fitting));
  view.to = view.from + fitting;
  drawTimeline();
}

function zoomTimeline(factor, around = (view.from + view.to) / 2) {
  look(around - (around - view.from) * factor, (view.to - view.from) * factor);
}

const timeAt = (event) => view.from + (event.offsetX - NAME_WIDTH) / pixelsPerNs();

/** The block or the mark under the pointer: its text, and its region's number in the profile. */
function pointedAt(event) {
  const [y, time, slack] = [event.offsetY - AXIS_HEIGHT + byId("tracks").scrollTop, timeAt(event), 2 / pixelsPerNs()];
  const track = view.tracks.findLast((it) => it.top - TRACK_GAP <= y);
  if (!track || event.offsetX < NAME_WIDTH) return {};
  const mark = y < track.top && track.marks.find(([it]) => Math.abs(it - time) <= slack);
  if (mark) return { text: [data.timeline.regions[mark[1]][0], mark[2]].filter(Boolean).join("\n") };
  const blocks = track.levels[Math.floor((y - track.top) / LEVEL_HEIGHT)] ?? [];
  const block = blocks[firstFrom(blocks, time)];
  if (!(block?.start <= time + slack)) return {};
  const [label, , region] = data.timeline.regions[block.region];
  const what = block.calls > 1 ? `${block.calls} calls, too short to draw apart; mostly ${label}` : label;
  return { text: `${what}\n${timeText(block.end - block.start)}, on ${track.name}`, region };
}

function listenToTimeline() {
  let dragged = 0;
  canvas().addEventListener("pointerdown", (event) => {
    dragged = 0;
    canvas().setPointerCapture(event.pointerId);
  });
  canvas().addEventListener("pointermove", (event) => {
    showTip(event, !event.buttons && pointedAt(event).text);
    if (!event.buttons) return;
    dragged += Math.abs(event.movementX);
    look(view.from - event.movementX / pixelsPerNs(), view.to - view.from);
  });
  canvas().addEventListener("pointerleave", (event) => showTip(event));
  canvas().addEventListener("click", (event) => dragged < 4 && select(pointedAt(event).region));
  canvas().addEventListener("dblclick", (event) => zoomTimeline(0.25, timeAt(event)));
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTimeline(Math.exp(Math.max(-1, Math.min(1, event.deltaY / 200))), timeAt(event));
  };
  canvas().addEventListener("wheel", onWheel, { passive: false });
  const move = (share) => look(view.from + share * (view.to - view.from), view.to - view.from);
  const [zoomIn, zoomOut] = [() => zoomTimeline(0.5), () => zoomTimeline(2)];
  const keys = { "+": zoomIn, "=": zoomIn, "-": zoomOut, ArrowLeft: () => move(-0.2), ArrowRight: () => move(0.2) };
  byId("tracks").addEventListener("keydown", (event) => keys[event.key]?.());
  byId("timeline-in").addEventListener("click", zoomIn);
  byId("timeline-out").addEventListener("click", zoomOut);
  byId("timeline-reset").addEventListener("click", () => look(0, Infinity));
  byId("tracks").addEventListener("scroll", drawTimeline);
  addEventListener("resize", drawTimeline);
  ["select", "search", "theme"].forEach((change) => on(change, drawTimeline));
}

export function showTimeline() {
  unpack();
  const height = Math.min(AXIS_HEIGHT + view.height, TALLEST_VIEW);
  canvas().style.height = `${height}px`;
  byId("tracks-height").style.height = `${AXIS_HEIGHT + view.height - height}px`;
  showNotes(byId("timeline-notes"), data.timeline.notes);
  listenToTimeline();
  look(0, Infinity);
}
