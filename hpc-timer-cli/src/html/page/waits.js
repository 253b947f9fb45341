// The causes of waiting. A cause leads to the waits that it caused on the timeline.
import { data, regions } from "./data.js";
import { byId, make, showNotes } from "./dom.js";
import { marking } from "./timeline/marked.js";
import { goTo, view, watch } from "./view.js";

function causeRow({ name, region, rank, width, times }, cause) {
  const click = () => goTo("timeline", { ...marking({ cause }), ...(regions.has(region) && { region, path: null }) });
  const button = make(
    "button.plain.cause",
    { type: "button", click },
    make("span.name", { title: name }, name),
    make("span.number", {}, `${rank}`),
    make("span.meter", {}, make("span", { style: { width: `${width}%` } })),
    ...times.map((time) => make("span.number", {}, time)),
  );
  watch(["cause"], () => button.setAttribute("aria-pressed", view.cause === cause));
  return button;
}

export function showWaits() {
  const { headline, causes, patterns, notes } = data.timeline.waits;
  byId("waits-headline").textContent = headline;
  byId("waits-patterns").textContent = patterns.join(" · ");
  byId("causes").append(...causes.map(causeRow));
  showNotes(byId("waits-notes"), notes);
}
