// The trace, unpacked: a track for each thread, the messages and the waits, and where each track lies.
import { data } from "../data.js";

/**
 * A call, or with `calls` over 1 a block of short calls. `region` is a place in the timeline's regions, and
 * `regions` has all those of a block.
 * @typedef {{kind: "call", track: number, depth: number, start: number, end: number, region: number, calls: number, regions?: number[]}} Call
 */

export const LEVEL_HEIGHT = 16;
export const AXIS_HEIGHT = 22;
/** Above a track's calls lie its marks and the critical path. Below them lie its waits. */
export const TRACK_GAP = 10;
export const WAIT_HEIGHT = 6;

const trace = data.timeline ?? { tracks: [], messages: [] };

function unpackLevel(numbers, track, depth) {
  const blocks = [];
  for (let at = 0, end = 0; at < numbers.length; at += 4) {
    const [start, what] = [end + numbers[at], numbers[at + 2]];
    end = start + numbers[at + 1];
    // The numbers after those of the regions stand for mixes, each with its main region first.
    const regions = trace.mixes[what - trace.regions.length];
    blocks.push({ kind: "call", track, depth, start, end, region: regions?.[0] ?? what, calls: numbers[at + 3], regions });
  }
  return blocks;
}

/** In order of their starts, as the messages are. `late` is the track that was waited for, if it is drawn. */
export const waits = (trace.waits?.states ?? []).map(([track, start, end, pattern, late, cause], index) => {
  return { kind: "wait", index, track, start, end, pattern, late, cause };
});

/** `track` sent it at `start`, and `receiver` had it at `end`. `waiter`, one of the two, `waited` for the other. */
export const messages = trace.messages.map(([track, start, receiver, end, size, tag, waited, waiter], index) => {
  return { kind: "message", index, track, start, receiver, end, size, tag, waited, waiter };
});

export const criticalPath = (trace.waits?.critical ?? []).map(([track, start, end]) => ({ track, start, end }));

/** `top` and `bottom` are those of its calls, counted from below the axis. */
export const tracks = trace.tracks.map(({ name, rank, levels, marks }, track) => ({
  name,
  rank,
  levels: levels.map((numbers, depth) => unpackLevel(numbers, track, depth)),
  marks: marks.map(([start, region, value], index) => ({ kind: "mark", index, track, start, end: start, region, value })),
  waits: [],
}));
waits.forEach((wait) => tracks[wait.track].waits.push(wait));

export const tracksHeight = tracks.reduce((above, track) => {
  track.top = above + TRACK_GAP;
  track.bottom = track.top + Math.max(track.levels.length, 1) * LEVEL_HEIGHT;
  return track.bottom + (track.waits.length > 0 ? WAIT_HEIGHT : 0);
}, 0);

/**
 * @param {{end: number}[]} spans They follow one another in time.
 * @param {number} time
 * @returns {number} The place of the first that ends at `time` or later.
 */
export function firstFrom(spans, time) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = spans[middle].end < time ? [middle + 1, high] : [low, middle];
  }
  return low;
}

/** Of spans that follow one another, the nearest to `time`, if it is within `slack`. */
export function nearest(spans, time, slack) {
  const at = firstFrom(spans, time);
  const distance = (span) => (span ? Math.max(span.start - time, time - span.end, 0) : Infinity);
  const best = distance(spans[at - 1]) < distance(spans[at]) ? spans[at - 1] : spans[at];
  return distance(best) <= slack ? best : undefined;
}
