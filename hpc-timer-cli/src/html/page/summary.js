// The facts of the run, where its time goes, and the notes.
import { byId, make, showNotes } from "./dom.js";
import { colour, data, on, select, state } from "./state.js";

function topRow({ region, name, nanoseconds, time, share, advice }) {
  const width = `${(100 * nanoseconds) / (data.summary.top[0].nanoseconds || 1)}%`;
  const button = make(
    "button.plain",
    { type: "button", click: () => select(region) },
    make("span.name", { title: name }, name),
    make("span.meter", {}, make("span", { style: { width, backgroundColor: colour(region) } })),
    make("span.number", {}, share.replace(/\d$/, "$&%")),
    make("span.number", {}, time),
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
  const kind = data.paths.some((path) => path.workers || path.apart) ? ", with workers counted for the region that launched them" : "";
  byId("top").append(make("h3", {}, `Where the time goes, as a share of the run${kind}`), ...summary.top.map(topRow));
  byId("headline").hidden = !baseline;
  byId("headline").textContent = baseline?.headline;
  showNotes(byId("notes"), [...summary.notes, ...(baseline?.notes ?? [])]);
}
