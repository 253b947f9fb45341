// Making elements. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

/**
 * @param {string} tag With its classes, as in `span.name`.
 * @param {object} options Attributes; `style` is an object, and a function is a listener.
 * @param {...(Node|string|null|false)} children
 * @returns {HTMLElement}
 */
export function make(tag, { style, ...options } = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  Object.assign(element.style, style);
  for (const [key, value] of Object.entries(options)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== undefined) element.setAttribute(key, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

/**
 * Replaces what `holder` has. If the focus was inside, it goes to the new element with the same
 * `data-key`, or else to the holder, so that the keyboard never loses its place.
 * @param {HTMLElement} holder
 * @param {(Node|string|null|false)[]} children
 */
export function refill(holder, children) {
  const focused = holder.contains(document.activeElement) && document.activeElement;
  const all = document.createDocumentFragment();
  children.filter(Boolean).forEach((child) => all.append(child));
  holder.replaceChildren(all);
  if (!focused || focused.isConnected) return;
  const twin = [...holder.querySelectorAll("[data-key]")].find((it) => it.dataset.key === focused.dataset.key);
  if (!twin && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
  (twin ?? holder).focus({ preventScroll: true });
}

/**
 * A row of buttons of which one is pressed.
 * @param {string[]} names
 * @param {string} pressed
 * @param {(name: string) => void} choose
 * @returns {HTMLElement[]}
 */
export function choices(names, pressed, choose) {
  const button = (name) => make("button", { type: "button", "data-key": name, "aria-pressed": name === pressed, click: () => choose(name) }, name);
  return names.map(button);
}

/**
 * @param {HTMLElement} list
 * @param {string[]} notes
 */
export function showNotes(list, notes) {
  list.replaceChildren(...notes.map((note) => make("li", {}, note)));
}

/**
 * Runs the action that `actions` has for the key of a `keydown`, if it has one.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
export function actOnKey(event, actions) {
  // With one of these held, the key is the browser's: Alt and the left arrow go back.
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

/**
 * Calls `draw` whenever the element's width has changed.
 * @param {HTMLElement} element
 * @param {() => void} draw
 */
export function watchWidth(element, draw) {
  let width = element.clientWidth;
  const look = () => {
    if (width === element.clientWidth) return;
    width = element.clientWidth;
    draw();
  };
  // Drawing inside the observer could change the element's size again, which browsers report as an error.
  new ResizeObserver(() => requestAnimationFrame(look)).observe(element);
}

const ruler = document.createElement("canvas").getContext("2d");
const fontFamily = getComputedStyle(document.body).fontFamily;

/**
 * @param {string[]} texts
 * @param {string} font Its weight and size, as in `600 13px`.
 * @returns {number} About the width of the widest, in pixels. Only the longest few are measured.
 */
export function widestOf(texts, font) {
  ruler.font = `${font} ${fontFamily}`;
  const longest = texts.reduce((most, text) => Math.max(most, text.length), 0);
  const candidates = [...new Set(texts.filter((text) => text.length >= longest - 1))].slice(0, 40);
  return Math.ceil(Math.max(0, ...candidates.map((text) => ruler.measureText(text).width)));
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
