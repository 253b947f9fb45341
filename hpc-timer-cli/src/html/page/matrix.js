// Who sends how much to whom. A cell leads to its messages on the timeline.
import { data } from "./data.js";
import { byId, choices, refill, showNotes, watchWidth } from "./dom.js";
import { drawGrid } from "./grid.js";
import { marking } from "./timeline/marked.js";
import { change, goTo, view, watch } from "./view.js";

function drawMatrix() {
  const { names, statistics, notes } = data.timeline.matrix;
  const statistic = statistics.find((it) => it.name === view.matrix) ?? statistics[0];
  refill(byId("matrix-kinds"), choices(statistics.map((it) => it.name), statistic.name, (matrix) => change({ matrix })));
  const choose = (row, column) => goTo("timeline", marking({ pair: [row, column] }));
  drawGrid(byId("matrix-grid"), { ...statistic, rows: names, columns: names }, { empty: "no messages", chosen: view.pair, choose });
  showNotes(byId("matrix-notes"), notes);
}

export function showMatrix() {
  watch(["matrix", "pair"], drawMatrix);
  watchWidth(byId("matrix-grid"), drawMatrix);
}
