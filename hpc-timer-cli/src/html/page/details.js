// The panel of the selected region.
import { byId, make, tipped } from "./dom.js";
import { colour, data, on, regions, select, state, textOf } from "./state.js";

const PANEL_FIGURES = ["total", "self", "waiting", "calls", "mean", "GFLOP/s", "GB/s", "flop/B", "overhead", "error", "change in self"];

const titled = (title, ...content) => [make("h3", {}, title), ...content];

/** Of the region everywhere and, if that differs, of the selected path. */
function figureList(region) {
  const path = state.path && data.paths.some((it) => it.region === region.region && it !== state.path) && state.path;
  const line = (...cells) => cells.map((text, at) => make(at ? "span.number" : "span.faint", {}, text));
  const lines = PANEL_FIGURES.filter((it) => textOf(region, it)).flatMap((it) => line(it, path && textOf(path, it), textOf(region, it)));
  return make("div.list", { style: { marginTop: "10px" } }, ...(path ? line("", "this path", "all paths") : []), ...lines);
}

function edgeList(title, [edges, more]) {
  const line = ([region, calls, time]) => [
    region === null
      ? make("span.name.faint", {}, "(top level)")
      : make("button.plain.name", { type: "button", click: () => select(region) }, regions.get(region).label),
    make("span.number.faint", {}, `${calls}×`),
    make("span.number", {}, time),
  ];
  const list = make("div.list", { "aria-label": title, role: "group" }, ...edges.flatMap(line), more > 0 && make("span.faint", {}, `${more} more`));
  return edges.length > 0 ? titled(title, list) : [];
}

function histogram({ calls, edges, quantiles }) {
  const fullest = Math.max(...calls);
  const column = (count, at) => {
    // Never quite flat, so that one slow call in a million still shows.
    const height = count > 0 ? `max(2px, ${(100 * count) / fullest}%)` : "0";
    return make("span.column", { style: { height }, ...tipped(`${edges[at]} to ${edges[at + 1]}\n${count.toLocaleString("en")} calls`) });
  };
  const lines = quantiles.slice(1, -1).map(([, , place]) => make("span.quantile", { style: { left: `${place}%` } }));
  return titled(
    "Durations, on a log scale",
    make("div.chart", {}, ...calls.map(column), ...lines),
    make("div.axis", {}, make("span", {}, edges[0]), make("span", {}, edges.at(-1))),
    make("p", { id: "quantiles" }, quantiles.map(([name, time]) => `${name} ${time}`.replaceAll(" ", "\u00a0")).join(" · ")),
  );
}

function historyChart({ heights, tips, ends, facts, findings }) {
  const column = (percent, at) => make("span.column", { style: { height: percent === null ? "0" : `max(1px, ${percent}%)` }, ...tipped(tips?.[at]) });
  return titled(
    "Mean call, over the run",
    make("div.chart", { id: "history" }, ...heights.map(column)),
    make("div.axis", {}, ...ends.map((end) => make("span", {}, end))),
    make("p", { id: "history-facts" }, facts.map((fact) => fact.replaceAll(" ", "\u00a0")).join(" · ")),
    ...findings.map((finding) => make("p.finding", {}, finding)),
  );
}

function spreadChart({ title, bars, text }) {
  const columns = bars?.map((percent) => make("span.column", { style: { height: `max(1px, ${percent}%)` } }));
  return titled(title, columns && make("div.chart.low", {}, ...columns), make("p", {}, text));
}

function drawDetails() {
  const [region, details] = [regions.get(state.region), data.details[state.region]];
  const swatch = make("span.swatch", { style: { backgroundColor: colour(state.region) } });
  const parts = [
    make("h2", {}, swatch, region.name),
    details.key !== region.label && make("p.faint", {}, details.key),
    details.source && make("p.faint", { id: "source" }, details.source),
    figureList(region),
    data.paths.some((it) => it.region === state.region && it.workers && !it.measured) && make("p.faint", {}, "Times on workers are thread time, summed over them."),
    data.paths.some((it) => it.region === state.region && it.measured) && make("p.faint", {}, "The program gave these times. They are no part of the caller's."),
    ...(details.durations ? histogram(details.durations) : []),
    ...(details.history ? historyChart(details.history) : []),
    ...details.spreads.flatMap(spreadChart),
    ...edgeList("Called by", details.callers),
    ...edgeList("Calls", details.callees),
  ];
  byId("details").replaceChildren(...parts.filter(Boolean));
}

export function showDetails() {
  on("select", drawDetails);
}
