// Paints the part of the timeline that is scrolled into view.
import { colour } from "../colours.js";
import { data } from "../data.js";
import { byId, clamp } from "../dom.js";
import { matches, selectedRegion } from "../selection.js";
import { view } from "../view.js";
import { marked } from "./marked.js";
import { NAME_WIDTH } from "./scene.js";
import { picked } from "./things.js";
import { timeText } from "./time.js";
import { AXIS_HEIGHT, LEVEL_HEIGHT, TRACK_GAP, WAIT_HEIGHT, criticalPath, firstFrom, tracks } from "./tracks.js";

/** A thing that is lit is never narrower than this, and up to it gets the accent's colour, so that it is seen. */
const NARROWEST_LIT = 3;
/** With more stretches in view than this, the lines between them would hide the calls. */
const MOST_JOINTS = 60;

/** What painting needs: the scene, the canvas's pen, and the theme's colours. */
function prepare(scene) {
  const canvas = byId("tracks-canvas");
  Object.assign(canvas, { width: Math.round(scene.width * devicePixelRatio), height: Math.round(scene.height * devicePixelRatio) });
  const [pen, style, known] = [canvas.getContext("2d"), getComputedStyle(document.body), new Map()];
  pen.scale(canvas.width / scene.width, canvas.height / scene.height);
  pen.font = `11px ${style.fontFamily}`;
  const theme = (name) => known.get(name) ?? known.set(name, style.getPropertyValue(`--${name}`)).get(name);
  const box = (paint, ...rectangle) => {
    pen.fillStyle = paint;
    pen.fillRect(...rectangle);
  };
  /** The left and the width of a span, as far as it is in view. */
  const extent = ({ start, end }, least) => {
    const left = Math.max(scene.x(start), NAME_WIDTH);
    return [left, Math.max(Math.min(scene.x(end), scene.width) - left, least)];
  };
  return { ...scene, pen, theme, box, extent };
}

/** Writes as much of the text as fits. */
function label({ pen, theme }, text, [x, y], room, paint = "ink") {
  const letters = [...text].slice(0, room / 2);
  const widthOf = (count) => pen.measureText(letters.slice(0, count).join("") + "…").width;
  let count = Math.floor(letters.length * Math.min(1, room / widthOf(letters.length)));
  while (count > 0 && widthOf(count) > room) count--;
  pen.fillStyle = theme(paint);
  if (pen.measureText(text).width <= room) pen.fillText(text, x, y);
  else if (count > 0) pen.fillText(`${letters.slice(0, count).join("")}…`, x, y);
}

/** `light` is "plain", or in a search or beside marked things "dim" or "lit". */
function paintCall(stage, call, light) {
  const { box, theme, shift, extent } = stage;
  const [name, region] = data.timeline.regions[call.region];
  const [[left, width], y] = [extent(call, light === "lit" ? NARROWEST_LIT : 1), shift + tracks[call.track].top + call.depth * LEVEL_HEIGHT];
  const paint = light === "dim" ? theme("dim") : light === "lit" && width <= NARROWEST_LIT ? theme("accent") : colour(region, theme);
  box(paint, left, y, width > 4 ? width - 1 : width, LEVEL_HEIGHT - 1);
  if (call.calls > 1) [1, 13].forEach((offset) => box(theme("stripe"), left, y + offset, width, 2));
  // Without a picked call, a line shows where the region that the reader selected has its calls.
  if (view.region !== null && !view.call && region === selectedRegion().region) box(theme("ink"), left, y + LEVEL_HEIGHT - 3, width, 2);
  if (width > 18) label(stage, call.calls > 1 ? `${call.calls} calls` : name, [left + 3, y + 11], width - 5, light === "dim" ? "faint" : "ink");
}

/** Paints the spans in view that pass a test. Of those that would fall on the same pixel, it paints the first. */
function paintSpans({ from, to, extent }, spans, test, paint) {
  let painted = 0;
  for (let at = firstFrom(spans, from); spans[at]?.start <= to; at++) {
    const [left, width] = extent(spans[at], 1);
    if ((width === 1 && left + 0.5 < painted) || !test(spans[at])) continue;
    painted = left + width;
    paint(spans[at]);
  }
}

/** @returns {((call: object, track: object) => boolean)|null} Whether a call is lit, unless all are plain. */
function lighting() {
  const cause = marked()?.cause;
  if (marked()?.kind === "call") return () => false;
  if (!cause && !matches()) return null;
  const isWanted = ([name, region]) => (cause ? region !== null && region === cause.region : matches().regions.has(region) || name.toLowerCase().includes(matches().text));
  const wanted = data.timeline.regions.map(isWanted);
  return (call, track) => (!cause || track.rank === cause.rank) && (call.regions?.some((it) => wanted[it]) ?? wanted[call.region]);
}

function paintTrack(stage, track, isLit) {
  const { box, theme, shift, extent, x } = stage;
  for (const blocks of track.levels) {
    paintSpans(stage, blocks, (call) => !isLit?.(call, track), (call) => paintCall(stage, call, isLit ? "dim" : "plain"));
    // The lit calls come last, so that no neighbour on the same pixel covers one.
    if (isLit) paintSpans(stage, blocks, (call) => isLit(call, track), (call) => paintCall(stage, call, "lit"));
  }
  paintSpans(stage, track.marks, () => true, (mark) => box(theme("ink"), x(mark.start) - 1, shift + track.top - TRACK_GAP + 1, 2, 5));
  const isMarked = (wait) => marked()?.kind !== "wait" || wait.cause === view.cause;
  for (const [paint, test] of [["neutral", (wait) => !isMarked(wait)], ["wait", isMarked]]) {
    paintSpans(stage, track.waits, test, (wait) => box(theme(paint), extent(wait, 1)[0], shift + track.bottom, extent(wait, 1)[1], WAIT_HEIGHT - 1));
  }
}

function paintCriticalPath({ from, to, box, theme, shift, extent, x }) {
  const seen = criticalPath.slice(firstFrom(criticalPath, from), firstFrom(criticalPath, to) + 1).filter((it) => it.start <= to);
  const y = (stretch) => shift + tracks[stretch.track].top - 4;
  for (const [at, stretch] of seen.entries()) {
    box(theme("critical"), extent(stretch, 1)[0], y(stretch), extent(stretch, 1)[1], 3);
    const next = seen.length <= MOST_JOINTS && seen[at + 1];
    if (next && next.start === stretch.end) box(theme("critical"), x(stretch.end) - 0.5, Math.min(y(stretch), y(next)), 1, Math.abs(y(next) - y(stretch)) + 3);
  }
}

function paintMessage({ pen, endsOf }, message, paint, thickness) {
  const [start, end] = endsOf(message);
  Object.assign(pen, { strokeStyle: paint, fillStyle: paint, lineWidth: thickness });
  pen.beginPath();
  pen.moveTo(...start);
  pen.lineTo(...end);
  pen.stroke();
  pen.beginPath();
  pen.arc(...end, 1.5 + thickness / 2, 0, 2 * Math.PI);
  pen.fill();
}

function paintPicked(stage, thing) {
  const { pen, theme, shift, extent, from, to } = stage;
  if (thing.end < from || thing.start > to) return;
  if (thing.kind === "message") return paintMessage(stage, thing, theme("ink"), 3);
  const { top, bottom } = tracks[thing.track];
  const [y, height] = { call: [top + thing.depth * LEVEL_HEIGHT, LEVEL_HEIGHT], wait: [bottom, WAIT_HEIGHT], mark: [top - TRACK_GAP + 1, 6] }[thing.kind];
  // It may lie within a block of short calls, which does not show where it begins and ends.
  if (thing.kind === "call") paintCall(stage, thing, "lit");
  const [left, width] = extent(thing, NARROWEST_LIT);
  Object.assign(pen, { strokeStyle: theme("ink"), lineWidth: 2 });
  pen.strokeRect(left - 1, shift + y - 1, width + 1, height + 1);
}

function paintAxis({ pen, box, theme, from, to, scale, width, x }) {
  const rough = 130 / scale;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, decade * [1, 2, 5, 10].find((it) => it * decade >= rough));
  pen.clearRect(0, 0, width, AXIS_HEIGHT);
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    box(theme("faint"), x(time), AXIS_HEIGHT - 16, 1, 14);
    pen.fillText(time ? timeText(time, step) : "0", x(time) + 4, AXIS_HEIGHT - 7);
  }
}

/** @param {ReturnType<import("./scene.js").scene>} scene */
export function paint(scene) {
  const stage = prepare(scene);
  const { pen, theme, shift, height, from, to, lines, longestWait } = stage;
  const [seen, isLit] = [tracks.filter((it) => shift + it.top - TRACK_GAP < height && shift + it.bottom + WAIT_HEIGHT > 0), lighting()];
  seen.forEach((track) => paintTrack(stage, track, isLit));
  const markedCalls = marked()?.kind === "call" ? marked().things : [];
  markedCalls.filter((it) => it.start <= to && it.end >= from).forEach((call) => paintCall(stage, call, "lit"));
  if (view.critical !== 0) paintCriticalPath(stage);
  for (const message of [...lines].sort((a, b) => a.waited - b.waited)) {
    paintMessage(stage, message, theme(message.waited > 0 ? "wait" : "faint"), message.waited > 0 ? clamp((2.5 * message.waited) / longestWait, 1, 2.5) : 0.7);
  }
  if (picked()) paintPicked(stage, picked());
  pen.clearRect(0, 0, NAME_WIDTH - 2, height);
  seen.forEach((track) => label(stage, track.name, [0, shift + track.top + 11], NAME_WIDTH - 6));
  paintAxis(stage);
}
