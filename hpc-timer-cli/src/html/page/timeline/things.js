// The things on the timeline that can be picked, one at a time: calls, marks, messages and waits.
import { data, regions } from "../data.js";
import { view } from "../view.js";
import { timeText } from "./time.js";
import { messages, nearest, tracks, waits } from "./tracks.js";

export const NOTHING_PICKED = { call: null, mark: null, message: null, wait: null };

/** @type {(thing: {start: number, end: number}) => [number, number]} */
export const spanOf = ({ start, end }) => [start, end];

/**
 * A call is known by its own figures, since it may have no block of its own among many short ones.
 * @param {number[]} numbers
 * @returns {import("./tracks.js").Call|undefined}
 */
export function callOf([track, depth, start, end, region]) {
  if (!tracks[track] || !data.timeline.regions[region] || end < start) return undefined;
  const block = nearest(tracks[track].levels[depth] ?? [], (start + end) / 2, 0);
  return block?.start === start && block.end === end ? block : { kind: "call", track, depth, start, end, region, calls: 1 };
}

export function picked() {
  if (view.call) return callOf(view.call);
  return view.mark ? tracks[view.mark[0]]?.marks[view.mark[1]] : (messages[view.message] ?? waits[view.wait]);
}

/** The change of the view that picks a thing, or nothing. A call selects its region too. */
export function picking(thing) {
  if (!thing) return NOTHING_PICKED;
  const { kind, index, track, depth, start, end, region } = thing;
  if (kind !== "call") return { ...NOTHING_PICKED, [kind]: kind === "mark" ? [track, index] : index };
  const inProfile = data.timeline.regions[region][1];
  const selection = regions.has(inProfile) && inProfile !== view.region && { region: inProfile, path: null };
  return { ...NOTHING_PICKED, ...selection, call: [track, depth, start, end, region] };
}

const labelOf = (region) => data.timeline.regions[region][0];

/** @type {(place: number) => string} */
export function causeText(place) {
  const { name, rank } = data.timeline.waits.causes[place];
  return `${name} on rank ${rank}`;
}

const DESCRIPTIONS = {
  call: ({ calls, region, track }, from, to, length) => [
    calls > 1 ? `${calls.toLocaleString("en")} calls, too short to draw apart; mostly ${labelOf(region)}` : labelOf(region),
    `${length}, on ${tracks[track].name}`,
    `from ${from} to ${to}`,
  ],
  mark: ({ region, value, track }, from) => [labelOf(region), value && `value ${value}`, `at ${from}, on ${tracks[track].name}`],
  message: ({ track, receiver, size, tag, waited, waiter }, from, to) => [
    `Message from ${tracks[track].name} to ${tracks[receiver].name}`,
    `${size}, tag ${tag}`,
    `sent at ${from}, received at ${to}`,
    waited === null ? "its wait is unknown" : waited > 0 ? `the ${waiter === receiver ? "receiver" : "sender"} waited ${timeText(waited)} for the other` : "neither waited for the other",
  ],
  wait: ({ track, pattern, late, cause }, from, to, length) => [
    pattern,
    `${tracks[track].name} waited ${length} for ${tracks[late]?.name ?? "a thread that is not drawn"}`,
    `from ${from} to ${to}`,
    cause !== null && `mostly due to ${causeText(cause)}`,
  ],
};

/** @returns {string[]} What the thing is, and then its figures. */
export function describe(thing) {
  const length = thing.end - thing.start;
  const instant = (time) => timeText(time, Math.min(length / 100 || Infinity, time / 1000));
  return DESCRIPTIONS[thing.kind](thing, instant(thing.start), instant(thing.end), timeText(length)).filter(Boolean);
}
