// The tip that describes what is under the pointer, under a finger, or in the focus.
import { byId, clamp } from "./dom.js";

/** @type {WeakMap<Element, (point: {x: number, y: number}) => string|undefined>} */
const describers = new WeakMap();
/** Where the pointer last was in the window. It is null while the pointer is outside. */
let pointer = null;

/**
 * @template {Element} T
 * @param {T} element
 * @param {string|undefined|((point: {x: number, y: number}) => string|undefined)} text
 * @returns {T}
 */
export function tipped(element, text) {
  describers.set(element, typeof text === "function" ? text : () => text);
  return element;
}

function showTip(element, point) {
  let described = element;
  while (described && !describers.has(described)) described = described.parentElement;
  const [tip, text] = [byId("tip"), described && describers.get(described)(point)];
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  // Its width depends on where it stands, so it is measured at the left edge.
  tip.style.left = "0";
  tip.style.left = `${clamp(point.x + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
  const fitsBelow = point.y + 20 + tip.offsetHeight < innerHeight;
  tip.style.top = `${point.y + (fitsBelow ? 16 : -tip.offsetHeight - 8)}px`;
}

/** Call it after anything may have moved under a pointer that stayed still. */
export function refreshTip() {
  showTip(pointer && document.elementFromPoint(pointer.x, pointer.y), pointer);
}

export function listenForTips() {
  const follow = (event) => {
    pointer = event.type === "pointermove" && event.buttons ? null : { x: event.clientX, y: event.clientY };
    refreshTip();
  };
  ["pointermove", "pointerup"].forEach((type) => addEventListener(type, follow));
  document.documentElement.addEventListener("pointerleave", (event) => {
    // A finger leaves as it lifts, and its tip should stay to be read.
    if (event.pointerType !== "touch") pointer = null;
    refreshTip();
  });
  addEventListener("scroll", refreshTip, true);
  addEventListener("focusin", ({ target }) => {
    if (!target.matches("button:focus-visible")) return;
    const { left, bottom } = target.getBoundingClientRect();
    showTip(target, { x: left, y: bottom - 12 });
  });
}
