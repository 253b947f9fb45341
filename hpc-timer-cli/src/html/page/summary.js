// The facts of the run, its longest regions, and the notes.
import { byId, make, showNotes } from "./dom.js";
import { colour, data, on, regions, select, state, textOf, valueOf } from "./state.js";

function topRow({ region, advice }) {
  const row = regions.get(region);
  const width = `${(100 * valueOf(row, "self")) / (valueOf(data.regions[0], "self") || 1)}%`;
  const button = make(
    "button.plain",
    { type: "button", click: () => select(region) },
    make("span.name", { title: row.name }, row.name),
    make("span.meter", {}, make("span", { style: { width, backgroundColor: colour(region) } })),
    make("span.number", {}, textOf(row, "% of self").replace(/\d$/, "$&%")),
    make("span.number", {}, textOf(row, "self")),
    make("span.faint", {}, advice),
  );
  on("select", () => button.setAttribute("aria-pressed", state.region === region));
  return button;
}

export function showSummary() {
  const { summary, baseline } = data;
  document.title = `${summary.program} · hpc-timer`;
  byId("program").textContent = summary.program;
  byId("warning").hidden = !summary.warning;
  byId("warning").textContent = summary.warning;
  byId("usage").textContent = summary.usage.join(" · ");
  byId("settings").textContent = [summary.arguments, ...summary.settings].filter(Boolean).join(" · ");
  byId("empty").hidden = data.paths.length > 0;
  byId("top").hidden = data.paths.length === 0;
  const kind = data.paths.some((path) => path.workers || path.apart) ? ": thread time, summed over threads" : "";
  byId("top").append(make("h3", {}, `Where the time goes, by self time${kind}`), ...summary.top.map(topRow));
  byId("headline").hidden = !baseline;
  byId("headline").textContent = baseline?.headline;
  showNotes(byId("notes"), [...summary.notes, ...(baseline?.notes ?? [])]);
}
