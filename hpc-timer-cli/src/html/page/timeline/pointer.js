// What the mouse and fingers do on the timeline: pick, drag, mark out a range, pinch, and turn the wheel.
import { byId, clamp } from "../dom.js";
import { change } from "../view.js";
import { NAME_WIDTH, scene, thingAt } from "./scene.js";
import { picking, spanOf } from "./things.js";
import { around, looking, zooming } from "./time.js";
import { AXIS_HEIGHT } from "./tracks.js";

/** A pointer that has moved less than this has clicked, and not dragged. */
const LEAST_DRAG = 5;
const FINGER_SLACK = 10;

/** For each pointer that is down: where it is, and the time that it took hold of. */
const grips = new Map();
const drag = { startX: 0, hasMoved: false, isRange: false };

const canvas = () => byId("tracks-canvas");
const xOf = (event) => event.clientX - canvas().getBoundingClientRect().left;
const pointOf = (event) => ({ x: event.clientX, y: event.clientY });

function onDown(event) {
  if (event.button !== 0) return;
  canvas().setPointerCapture(event.pointerId);
  grips.set(event.pointerId, { x: xOf(event), time: scene().time(xOf(event)) });
  const isOnAxis = event.clientY - canvas().getBoundingClientRect().top < AXIS_HEIGHT;
  Object.assign(drag, { startX: xOf(event), hasMoved: grips.size > 1, isRange: grips.size === 1 && (event.shiftKey || isOnAxis) });
}

/** Each pointer keeps its time under it. With two, that sets the scale as well. */
function onMove(event) {
  const grip = grips.get(event.pointerId);
  if (!grip) return;
  grip.x = xOf(event);
  drag.hasMoved ||= Math.abs(grip.x - drag.startX) >= LEAST_DRAG;
  if (!drag.hasMoved) return;
  const { scale, width } = scene();
  if (drag.isRange) {
    const [left, right] = [drag.startX, grip.x].map((x) => clamp(x, NAME_WIDTH, width)).sort((a, b) => a - b);
    Object.assign(byId("range").style, { left: `${left}px`, width: `${right - left}px` });
    byId("range").hidden = false;
    return;
  }
  const [first, second] = grips.values();
  const pinched = second && (second.x - first.x) / (second.time - first.time);
  const wanted = pinched > 0 && Number.isFinite(pinched) ? pinched : scale;
  change(looking(first.time - (first.x - NAME_WIDTH) / wanted, (width - NAME_WIDTH) / wanted), "drag");
}

function onUp(event) {
  const grip = grips.get(event.pointerId);
  grips.delete(event.pointerId);
  byId("range").hidden = true;
  if (!grip || event.type === "pointercancel") return;
  if (!drag.hasMoved) return change(picking(thingAt(pointOf(event), event.pointerType === "touch" ? FINGER_SLACK : undefined)));
  const { time, width } = scene();
  const [from, to] = [drag.startX, grip.x].map((x) => time(clamp(x, NAME_WIDTH, width))).sort((a, b) => a - b);
  if (drag.isRange) change(looking(from, to - from));
}

function onWheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  change(zooming(Math.exp(clamp(event.deltaY / 200, -1, 1)), scene().time(xOf(event))), "wheel");
}

function onDoubleClick(event) {
  const thing = thingAt(pointOf(event));
  const { from, to, time } = scene();
  // A call that already fills the view cannot be zoomed to, so the view closes in on the pointer.
  const isSmall = thing && thing.kind !== "mark" && thing.end - thing.start < (to - from) / 2;
  change(isSmall ? around(spanOf(thing)) : zooming(0.25, time(xOf(event))));
}

export function listenToPointers() {
  const listeners = { pointerdown: onDown, pointermove: onMove, pointerup: onUp, pointercancel: onUp, wheel: onWheel, dblclick: onDoubleClick };
  Object.entries(listeners).forEach(([type, listener]) => canvas().addEventListener(type, listener, { passive: false }));
}
