// Regions against ranks or threads.
import { data, regions } from "./data.js";
import { byId, choices, refill, watchWidth } from "./dom.js";
import { drawGrid } from "./grid.js";
import { select } from "./selection.js";
import { change, view, watch } from "./view.js";

function drawHeat() {
  const { noun, columns, rows, leftOut } = data.heat.find((map) => map.noun === view.heat) ?? data.heat[0];
  refill(byId("heat-kinds"), choices(data.heat.map((map) => `By ${map.noun}`), `By ${noun}`, (name) => change({ heat: name.slice("By ".length) })));
  byId("heat-key").textContent = `Self time.${leftOut && ` Not shown: ${leftOut}.`}`;
  const grid = { rows: rows.map((row) => regions.get(row.region).label), columns, cells: rows.map((row) => row.cells) };
  drawGrid(byId("heat-map"), grid, { empty: "did not run", choose: (row) => select(regions.get(rows[row].region)) });
}

export function showHeat() {
  watch(["heat"], drawHeat);
  watchWidth(byId("heat-map"), drawHeat);
}
