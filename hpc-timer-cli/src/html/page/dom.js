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

/** A row of buttons of which one is pressed. `choose` gets its place, now and at each change. */
export function choices(holder, names, choose) {
  const press = (chosen) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    choose(chosen);
  };
  const buttons = names.map((name, at) => make("button", { type: "button", click: () => press(at) }, name));
  holder.replaceChildren(...buttons);
  press(0);
}

export function showNotes(list, notes) {
  list.append(...notes.map((note) => make("li", {}, note)));
}

/** Without text, it hides the tip. */
export function showTip(event, text) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  const fitsBelow = event.clientY + 20 + tip.offsetHeight < innerHeight;
  tip.style.top = `${event.clientY + (fitsBelow ? 16 : -tip.offsetHeight - 8)}px`;
}

/** The listeners that show `text` beside the pointer. */
export const tipped = (text) => ({
  mousemove: (event) => showTip(event, text),
  mouseleave: (event) => showTip(event),
});
