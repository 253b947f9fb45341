// Where things lie on the canvas under the present view, and which of them lies at a point. All lengths
// are in CSS pixels, which differ from the canvas's own under the browser's zoom.
import { byId, clamp, widestOf } from "../dom.js";
import { marked } from "./marked.js";
import { picked } from "./things.js";
import { inView } from "./time.js";
import { AXIS_HEIGHT, LEVEL_HEIGHT, TRACK_GAP, messages, nearest, tracks } from "./tracks.js";

/** More lines than these are a haze. Then only those with the longest waits are drawn. */
const [MOST_LINES, MOST_LATE_LINES] = [120, 30];

export const NAME_WIDTH = clamp(widestOf(tracks.map((track) => track.name), "11px") + 10, 50, 170);

/** The messages to draw, and how many are in view. */
function chooseMessages([from, to]) {
  const all = marked()?.kind === "message" ? marked().things : messages;
  const seen = all.filter((it) => it.start <= to && it.end >= from);
  const late = seen.filter((it) => it.waited > 0).sort((a, b) => b.waited - a.waited);
  const step = Math.ceil(seen.length / MOST_LATE_LINES);
  const few = late.length > 0 ? late.slice(0, MOST_LATE_LINES) : seen.filter((_, at) => at % step === 0);
  const lines = seen.length <= MOST_LINES ? seen : few;
  return { lines, messagesInView: seen.length, longestWait: late[0]?.waited ?? 0 };
}

export function scene() {
  const [[from, to], { clientWidth: width, clientHeight: height }] = [inView(), byId("tracks-canvas")];
  const [scale, shift] = [(width - NAME_WIDTH) / (to - from), AXIS_HEIGHT - byId("tracks").scrollTop];
  const x = (time) => NAME_WIDTH + (time - from) * scale;
  // A message leaves from, and arrives at, the innermost call that is open at that time.
  const end = (track, time) => {
    const depth = Math.max(0, tracks[track].levels.findLastIndex((blocks) => nearest(blocks, time, 0)));
    return [x(time), shift + tracks[track].top + (depth + 0.5) * LEVEL_HEIGHT];
  };
  const endsOf = (message) => [end(message.track, message.start), end(message.receiver, message.end)];
  return { from, to, width, height, scale, shift, x, time: (at) => from + (at - NAME_WIDTH) / scale, endsOf, ...chooseMessages([from, to]) };
}

function distanceToLine([x, y], [[x1, y1], [x2, y2]]) {
  const along = clamp(((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2 || 1), 0, 1);
  return Math.hypot(x - x1 - along * (x2 - x1), y - y1 - along * (y2 - y1));
}

/**
 * @param {{x: number, y: number}} point In the window.
 * @param {number} slack By how many pixels it may miss.
 */
export function thingAt(point, slack = 3) {
  const box = byId("tracks-canvas").getBoundingClientRect();
  const [x, y, { lines, endsOf, shift, time, scale }] = [point.x - box.left, point.y - box.top, scene()];
  if (x < NAME_WIDTH || y < AXIS_HEIGHT) return undefined;
  const drawn = picked()?.kind === "message" ? [...lines, picked()] : lines;
  const distances = drawn.map((message) => distanceToLine([x, y], endsOf(message)));
  // A line lies over the calls, so it must be met more closely than they.
  if (Math.min(...distances) <= 1 + slack / 2) return drawn[distances.indexOf(Math.min(...distances))];

  const track = tracks.findLast((it) => it.top - TRACK_GAP <= y - shift);
  const near = (spans = []) => nearest(spans, time(x), slack / scale);
  if (!track) return undefined;
  if (y - shift < track.top) return near(track.marks);
  if (y - shift >= track.bottom) return near(track.waits);
  const depth = Math.floor((y - shift - track.top) / LEVEL_HEIGHT);
  const isHere = (it) => it.kind === "call" && tracks[it.track] === track && it.depth === depth;
  return near(marked()?.things.filter(isHere)) ?? near(track.levels[depth]);
}
