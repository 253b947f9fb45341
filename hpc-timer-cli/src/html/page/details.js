// The side panel: the selected call path, or the selected region over all its paths.
import { histogram, historyChart, spreadChart, titled } from "./charts.js";
import { colour } from "./colours.js";
import { ancestorsOf, data, longestFirst, regions, textOf } from "./data.js";
import { byId, choices, make, refill } from "./dom.js";
import { sampledSection } from "./samples.js";
import { select, selectedPath, selectedRegion } from "./selection.js";
import { callOf, picking, spanOf } from "./timeline/things.js";
import { around } from "./timeline/time.js";
import { goTo, watch } from "./view.js";

const PANEL_FIGURES = ["total", "self", "waiting", "calls", "mean", "GFLOP/s", "GB/s", "flop/B", "overhead", "error", "old total", "change", "change in self", "change from callers", "change in calls"];
const MOST_LINES = 12;

const label = (row) => regions.get(row.region).label;
const chain = (path) => [...ancestorsOf(path), path].map(label).join(" › ");

/** Of the region over all its paths and, beside that, of one of them. */
function figureList(region, path) {
  const line = (...cells) => cells.map((text, at) => make(at ? "span.number" : "span.faint", {}, text));
  const shown = PANEL_FIGURES.filter((it) => textOf(region, it) || (path && textOf(path, it)));
  const lines = shown.flatMap((it) => line(it, path && textOf(path, it), textOf(region, it)));
  return make("div.list", { id: "figures" }, ...(path ? line("", "this path", "all paths") : []), ...lines);
}

/** Each line is a row to go to, its name, its calls and its time. */
function linkList(title, lines, more) {
  const line = ([row, name, calls, time]) => [
    row ? make("button.plain.link.name", { type: "button", title: name, click: () => select(row) }, name) : make("span.name.faint", {}, name),
    make("span.number.faint", {}, calls && `${calls}×`),
    make("span.number", {}, time),
  ];
  const list = make("div.list", { "aria-label": title, role: "group" }, ...lines.flatMap(line), more > 0 && make("span.faint", {}, `${more} more`));
  return lines.length > 0 ? titled(title, list) : [];
}

function edgeList(title, [edges, more] = [[], 0]) {
  const line = ([region, calls, time]) => [regions.get(region), regions.get(region)?.label ?? "(top level)", calls, time];
  return linkList(title, edges.map(line), more);
}

function pathList(title, all, name) {
  const some = longestFirst(all.filter((path) => !path.removed));
  const line = (path) => [path, name(path), textOf(path, "calls"), textOf(path, "total")];
  return linkList(title, some.slice(0, MOST_LINES).map(line), some.length - MOST_LINES);
}

function longestCall(row) {
  const found = data.timeline?.longest[row.id === undefined ? "regions" : "paths"][row.id ?? row.region];
  if (!found) return null;
  const [call, duration] = [callOf(found[0]), found[1]];
  const click = () => goTo("timeline", { ...picking(call), ...around(spanOf(call)), region: row.region, path: row.id ?? null });
  return make("button.plain.link", { type: "button", id: "longest", "data-key": "longest", click }, `Show the longest traced call, ${duration.replace(" ", "\u00a0")}`);
}

function drawDetails() {
  const region = selectedRegion();
  // A region with only one path has the same figures as that path.
  const path = region.paths.length > 1 ? selectedPath() : undefined;
  const [ofRegion, ofPath] = [data.details[region.region] ?? {}, path && (path.removed ? {} : data.pathDetails[path.id])];
  const [details, row, covered] = [ofPath ?? ofRegion, path ?? region, path ? [path] : region.paths];
  const scopes = ["This path", `All ${region.paths.length} paths`];
  const note = (text) => make("p.faint", {}, text);
  const source = (path ?? region.paths[0]).source ?? ofRegion.source;
  const hasOneSource = covered.every((it) => (it.source ?? ofRegion.source) === source);
  refill(byId("details"), [
    make("h2", {}, make("span.swatch", { style: { backgroundColor: colour(region.region) } }), row.name),
    path && make("p", { id: "chain" }, chain(path)),
    ofRegion.key !== region.label && ofRegion.key && note(ofRegion.key),
    source && !row.removed && make("p.faint", { id: "source" }, hasOneSource ? source : `${source}, and elsewhere`),
    row.removed && note("It is only in the baseline."),
    region.paths.length > 1 && make("p.choices", {}, ...choices(scopes, scopes[path ? 0 : 1], (it) => select(it === scopes[0] ? (path ?? longestFirst(region.paths)[0]) : region))),
    figureList(region, path),
    covered.some((it) => it.workers && !it.measured) && note("Times on workers are thread time, summed over them."),
    covered.some((it) => it.measured) && note("The program gave these times. They are no part of the caller's."),
    ...(details.samples ?? []).map(sampledSection),
    ...(details.durations ? histogram(details.durations) : []),
    longestCall(row),
    ...(details.history ? historyChart(details.history) : []),
    ...(details.spreads ?? []).flatMap(spreadChart),
    ...(path ? pathList("Inside", path.above ? [path.above] : [], label) : edgeList("Called by", ofRegion.callers)),
    ...(path ? pathList("Calls", path.children, label) : edgeList("Calls", ofRegion.callees)),
    ...(!path && region.paths.length > 1 ? pathList("Paths", region.paths, (it) => (it.above ? `in ${chain(it.above)}` : "at the top level")) : []),
  ]);
}

export function showDetails() {
  byId("details").classList.toggle("wide", Object.values(data.details).some((it) => it.samples));
  watch(["region", "path"], drawDetails);
}
