// The one piece of state: all that the reader has chosen. Every part draws from it and changes it only
// through `change`, and the address mirrors it, so that a view can be reloaded, sent, or left with Back.

const text = (written) => written || null;
const integer = (written) => (/^\d{1,19}$/.test(written) ? Number(written) : null);
const integers = (written) => (/^\d{1,19}(_\d{1,19})*$/.test(written) ? written.split("_").map(Number) : null);

/** How each field is read from the address. An address may be old or mistyped, so a field may name nothing. */
const FIELDS = {
  /** The section in which the last change was made. */
  at: text,
  theme: text,
  search: text,
  /** The selected region and, if it was reached through one, its call path. */
  region: integer,
  path: integer,
  /** The call path that fills the flame graph. */
  zoom: integer,
  /** The table: tree or flat, its set of columns, its order, and the paths opened or closed by hand. */
  table: text,
  columns: text,
  sort: text,
  rising: integer,
  toggled: integers,
  heat: text,
  /** The table of calls: what its rows, its columns and its cells are. */
  rows: text,
  across: text,
  cells: text,
  matrix: text,
  /** The timeline: the nanoseconds in view, and 0 to hide the critical path. */
  from: integer,
  to: integer,
  critical: integer,
  /** The one thing that is picked on the timeline. */
  call: integers,
  mark: integers,
  message: integer,
  wait: integer,
  /** The set of things that is marked on the timeline. */
  cell: integers,
  pair: integers,
  cause: integer,
};

/** Changes of one gesture that follow each other within this time are one step of the history. */
const GESTURE_MS = 1000;
/** Browsers refuse a page that rewrites its address at every movement of the mouse. */
const ADDRESS_DELAY_MS = 100;

const watchers = [];
const latest = { gesture: null, time: 0, timer: null, section: null };

const written = (value) => (value === null ? null : [value].flat().join("_"));

function fromAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(FIELDS).map(([key, read]) => [key, read(given.get(key) ?? "")]));
}

/** A field is null where the reader has chosen nothing. */
export const view = fromAddress();

function writeAddress(method) {
  clearTimeout(latest.timer);
  latest.timer = null;
  const chosen = Object.entries(view).filter(([, value]) => value !== null);
  try {
    history[method](null, "", `#${new URLSearchParams(chosen.map(([key, value]) => [key, written(value)]))}`);
  } catch {
    // A sandboxed frame, as in a notebook, may not change its address. The page works without one.
  }
}

const differing = (patch) => Object.keys(patch).filter((key) => written(patch[key]) !== written(view[key]));

function announce(keys) {
  watchers.filter((it) => keys.some((key) => it.keys.includes(key))).forEach((it) => it.draw(keys));
}

/**
 * @param {Partial<typeof view>} patch
 * @param {string|null} gesture A name for a run of small changes, such as typing, which Back undoes at once.
 */
export function change(patch, gesture = null) {
  const keys = differing(patch);
  if (keys.length === 0) return;
  const goesOn = gesture !== null && gesture === latest.gesture && performance.now() - latest.time < GESTURE_MS;
  if (!goesOn && latest.timer) writeAddress("replaceState");
  Object.assign(view, { at: latest.section ?? view.at }, patch);
  if (goesOn) {
    clearTimeout(latest.timer);
    latest.timer = setTimeout(() => writeAddress("replaceState"), ADDRESS_DELAY_MS);
  } else {
    writeAddress("pushState");
  }
  announce(keys);
  Object.assign(latest, { gesture, time: performance.now() });
}

/**
 * Draws now, and again after each change of one of these fields.
 * @param {(keyof typeof view)[]} keys
 * @param {(changed: string[]) => void} draw It is told which fields have changed: none, the first time.
 */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw([]);
}

/**
 * Changes the view, and takes the reader and the focus to a section.
 * @param {string} section
 * @param {Partial<typeof view>} patch
 */
export function goTo(section, patch = {}) {
  change({ ...patch, at: section });
  const element = document.getElementById(section);
  element.scrollIntoView();
  (element.querySelector("[tabindex='0']") ?? element).focus({ preventScroll: true });
}

addEventListener("popstate", () => {
  clearTimeout(latest.timer);
  Object.assign(latest, { gesture: null, timer: null });
  const wanted = fromAddress();
  const keys = differing(wanted);
  Object.assign(view, wanted);
  announce(keys);
});
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, (event) => (latest.section = event.target.closest?.("section")?.id), true);
}
