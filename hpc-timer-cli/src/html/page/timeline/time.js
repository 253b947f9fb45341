// The stretch of time that is in view. All times are nanoseconds since the job's first probe.
import { data } from "../data.js";
import { clamp } from "../dom.js";
import { view } from "../view.js";

const SHORTEST_VIEW = 100;

/**
 * @param {number} nanoseconds
 * @param {number} step Times that are this far apart get different texts.
 * @returns {string}
 */
export function timeText(nanoseconds, step = nanoseconds / 100) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([it]) => nanoseconds >= it) ?? [1, "ns"];
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)));
  return `${(nanoseconds / size).toFixed(Math.max(0, digits))} ${unit}`;
}

function fitted(from, length) {
  const [first, last] = data.timeline.bounds;
  const fitting = Math.round(clamp(length, SHORTEST_VIEW, last - first));
  const start = Math.round(clamp(from, first, last - fitting));
  return [start, start + fitting];
}

/** @returns {[number, number]} */
export const inView = () => (view.to > view.from ? fitted(view.from, view.to - view.from) : fitted(0, Infinity));

/**
 * @param {number} from
 * @param {number} length
 * @returns {{from: number|null, to: number|null}} The change of the view that shows as much of this as the trace has.
 */
export function looking(from, length) {
  const [[start, end], [first, last]] = [fitted(from, length), data.timeline.bounds];
  return start <= first && end >= last ? { from: null, to: null } : { from: start, to: end };
}

/** The change of the view that fills it with a span, apart from a margin. */
export function around([start, end]) {
  const length = Math.max(1.5 * (end - start), SHORTEST_VIEW);
  return looking((start + end - length) / 2, length);
}

/** The change of the view that multiplies its length by `factor`, and leaves the time `fixed` where it is. */
export function zooming(factor, fixed = (inView()[0] + inView()[1]) / 2) {
  const [from, to] = inView();
  const length = Math.max((to - from) * factor, SHORTEST_VIEW);
  return looking(fixed - ((fixed - from) * length) / (to - from), length);
}
