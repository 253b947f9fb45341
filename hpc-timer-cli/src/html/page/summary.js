// The facts of the run, where its time goes, and the notes.
import { colour } from "./colours.js";
import { data, paths } from "./data.js";
import { byId, make, showNotes } from "./dom.js";
import { select, selectedPath, selectedRegion } from "./selection.js";
import { goTo, watch } from "./view.js";

function topRow({ path: id, name, nanoseconds, time, share, remark, advice }, at, rows) {
  const path = paths.get(id);
  const width = `${(100 * nanoseconds) / Math.max(1, ...data.summary.top.map((it) => it.nanoseconds))}%`;
  const cells = [
    make("span.name", { title: name }, name),
    make("span.meter", {}, make("span", { style: { width, backgroundColor: colour(path?.region) } })),
    make("span.number", {}, share.replace(/\d$/, "$&%")),
    make("span.number", {}, time),
    make("span.words", {}, make("span.remark", {}, remark), make("span.faint", {}, rows.findIndex((it) => it.advice === advice) === at && advice)),
  ];
  if (!path) return make("div.top-row", {}, ...cells);
  const button = make("button.plain.top-row", { type: "button", click: () => select(path) }, ...cells);
  watch(["region", "path"], () => button.setAttribute("aria-pressed", selectedPath() ? selectedPath() === path : selectedRegion().region === path.region));
  return button;
}

export function showSummary() {
  const { summary, baseline, timeline } = data;
  document.title = `${summary.program} · hpc-timer`;
  byId("program").textContent = summary.program;
  byId("warning").hidden = !summary.warning;
  byId("warning").textContent = summary.warning;
  byId("usage").textContent = summary.usage.join(" · ");
  byId("settings").textContent = [summary.arguments, ...summary.settings].filter(Boolean).join(" · ");
  byId("empty").hidden = data.paths.some((path) => !path.removed);
  byId("top").hidden = summary.top.length === 0;
  const kind = data.paths.some((path) => path.workers || path.apart) ? ", with workers counted for the region that launched them" : "";
  byId("top").append(make("h3", {}, `Where the time goes, as a share of the run${kind}`), ...summary.top.map(topRow));
  byId("headline").hidden = !baseline;
  byId("headline").textContent = baseline?.headline;
  if (timeline?.waits) {
    const [section, text] = timeline.waits.causes.length > 0 ? ["waits", "See the causes."] : ["timeline", "See the critical path."];
    byId("first-cause").hidden = false;
    byId("first-cause").append(`${timeline.waits.headline} `, make("button.plain.link", { type: "button", click: () => goTo(section) }, text));
  }
  showNotes(byId("notes"), [...summary.notes, ...(baseline ? [...baseline.notes, ...data.removed.notes] : [])]);
}
