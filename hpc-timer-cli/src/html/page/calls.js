// The tables of `hpc-timer table` for the selected region. A cell leads to its calls on the timeline.
import { data, regions } from "./data.js";
import { byId, make, refill, showNotes, watchWidth } from "./dom.js";
import { drawGrid } from "./grid.js";
import { select, selectedRegion } from "./selection.js";
import { marking } from "./timeline/marked.js";
import { change, goTo, view, watch } from "./view.js";

const placeOf = (all, name) => Math.max(0, all.findIndex((it) => it.name === name));

/** @type {(title: string, names: string[], chosen: number, choose: (place: number) => void) => HTMLElement} */
function menu(title, names, chosen, choose) {
  const options = names.map((name, at) => make("option", { selected: at === chosen ? "" : undefined }, name));
  return make("label", {}, `${title} `, make("select", { "data-key": title, "aria-label": title, change: (event) => choose(event.target.selectedIndex) }, ...options));
}

function drawCalls() {
  const { subjects, rowKinds, notes } = data.timeline.tables;
  const ofSelection = subjects.findIndex((it) => it.region === selectedRegion().region);
  const place = Math.max(0, ofSelection);
  const { quantities, region } = subjects[place];
  const [across, rowKind] = [placeOf(quantities, view.across), placeOf(rowKinds, view.rows)];
  const { columns, tables } = quantities[across];
  const { rows, statistics } = tables[rowKind];
  const statistic = statistics[placeOf(statistics, view.cells)];
  const named = (title, key, all, chosen) => menu(title, all.map((it) => it.name), chosen, (at) => change({ [key]: all[at].name }));
  refill(byId("calls-choices"), [
    menu("Region", subjects.map((it) => regions.get(it.region).label), place, (at) => select(regions.get(subjects[at].region))),
    named("Rows", "rows", rowKinds, rowKind),
    named("Columns", "across", quantities, across),
    named("Cells", "cells", statistics, statistics.indexOf(statistic)),
  ]);

  const isMarkedHere = [place, rowKind, across].every((it, at) => view.cell?.[at] === it);
  drawGrid(byId("calls-grid"), { ...statistic, rows: rows.map((row) => rowKinds[rowKind].names[row]), columns }, {
    empty: "no calls",
    chosen: isMarkedHere ? [rows.indexOf(view.cell[3]), view.cell[4]] : undefined,
    choose: (row, column) => goTo("timeline", { ...marking({ cell: [place, rowKind, across, rows[row], column] }), region, path: null }),
  });
  byId("calls-correlation").textContent = statistic.correlation;
  const lacking = ofSelection < 0 && view.region !== null ? [`${selectedRegion().label} has no table here. The page has tables of the longest regions with several calls, and \`hpc-timer table\` answers for any.`] : [];
  const inUse = quantities.filter((it, at) => at === across || statistic.name === `mean ${it.name}`);
  showNotes(byId("calls-notes"), [...statistic.notes, ...inUse.flatMap((it) => it.notes), ...notes, ...lacking]);
}

export function showCalls() {
  watch(["region", "path", "rows", "across", "cells", "cell"], drawCalls);
  watchWidth(byId("calls-grid"), drawCalls);
}
