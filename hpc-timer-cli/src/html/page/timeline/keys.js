// What the keys and the buttons do on the timeline.
import { actOnKey, byId } from "../dom.js";
import { change, view } from "../view.js";
import { NOTHING_MARKED, marked } from "./marked.js";
import { NOTHING_PICKED, picked, picking, spanOf } from "./things.js";
import { around, inView, looking, zooming } from "./time.js";
import { firstFrom, messages, nearest, tracks, waits } from "./tracks.js";

const levels = tracks.flatMap((track) => track.levels).filter((blocks) => blocks.length > 0);

/** Picks a thing, and moves the view to it if it lies outside. */
function reach(thing) {
  if (!thing) return;
  const [from, to] = inView();
  const isSeen = thing.start <= to && thing.end >= from;
  change({ ...picking(thing), ...(!isSeen && looking(thing.start - (to - from) / 3, to - from)) }, "timeline steps");
  byId("timeline").scrollIntoView({ block: "nearest" });
}

/** Goes through the marked things if there are any, and else through those like the picked one. */
function step(direction) {
  const thing = picked();
  const alike = thing && { call: tracks[thing.track].levels[thing.depth], mark: tracks[thing.track].marks, message: messages, wait: waits }[thing.kind];
  const series = marked()?.things ?? alike ?? levels[0] ?? [];
  const at = series.findIndex((it) => it.kind === thing?.kind && it.track === thing.track && it.start === thing.start && it.index === thing.index);
  const time = thing?.start ?? inView()[0];
  if (at >= 0) reach(series[at + direction]);
  else reach(direction > 0 ? series.find((it) => it.end >= time) : series.findLast((it) => it.start <= time));
}

/** Picks the nearest call on the level above or below, which may be another thread's. */
function climb(direction) {
  const thing = picked();
  const [from, to] = inView();
  const at = levels.findIndex(([it]) => it.track === thing?.track && it.depth === (thing.depth ?? 0));
  const time = thing ? (Math.max(thing.start, from) + Math.min(thing.end, to)) / 2 : (from + to) / 2;
  const onwards = direction > 0 ? levels.slice(at + 1) : levels.slice(0, Math.max(at, 0)).reverse();
  reach(nearest(onwards.find((blocks) => blocks[firstFrom(blocks, from)]?.start <= to) ?? [], time, Infinity));
}

function reachLongest(things, weight) {
  const [from, to] = inView();
  reach(things.filter((it) => it.start <= to && it.end >= from).sort((a, b) => weight(b) - weight(a))[0]);
}

function move(share) {
  const [from, to] = inView();
  change(looking(from + share * (to - from), to - from), "timeline moves");
}

/** By the ids of their buttons. */
const ACTIONS = {
  "timeline-in": () => change(zooming(0.5)),
  "timeline-out": () => change(zooming(2)),
  "timeline-reset": () => change(looking(0, Infinity)),
  "timeline-critical": () => change({ critical: view.critical === 0 ? null : 0 }),
  "picked-zoom": () => picked() && change(around(spanOf(picked()))),
  "picked-previous": () => step(-1),
  "picked-next": () => step(1),
  "picked-clear": () => change({ ...NOTHING_PICKED, ...NOTHING_MARKED }),
};

/** The keys work wherever the focus is, while the timeline is on screen and nothing else has a use for them. */
function onKey(event) {
  const { top, bottom } = byId("tracks").getBoundingClientRect();
  const isInside = byId("timeline").contains(event.target);
  if (event.target.closest?.("input, select") || !(isInside || (top < innerHeight && bottom > 0))) return;
  actOnKey(event, {
    "+": ACTIONS["timeline-in"],
    "=": ACTIONS["timeline-in"],
    "-": ACTIONS["timeline-out"],
    0: ACTIONS["timeline-reset"],
    z: ACTIONS["picked-zoom"],
    ",": ACTIONS["picked-previous"],
    ".": ACTIONS["picked-next"],
    m: () => reachLongest(messages, (message) => message.waited),
    w: () => reachLongest(waits, (wait) => wait.end - wait.start),
    ArrowLeft: () => move(-0.2),
    ArrowRight: () => move(0.2),
    // From elsewhere, these keys scroll the page and zoom the flame graph out.
    ...(isInside && { ArrowUp: () => climb(-1), ArrowDown: () => climb(1), Escape: ACTIONS["picked-clear"] }),
  });
}

export function listenToKeys() {
  Object.entries(ACTIONS).forEach(([id, action]) => byId(id).addEventListener("click", action));
  addEventListener("keydown", onKey);
}
