// Regions against ranks or threads.
import { byId, choices, make, tipped } from "./dom.js";
import { data, regions, select } from "./state.js";

/** Up to so many columns, a cell has room for its time. */
const WIDE_COLUMNS = 12;

function drawHeat({ columns, rows, leftOut }) {
  const isWide = columns.length <= WIDE_COLUMNS;
  const heading = (name, at) => make("span.cell.name.faint", tipped(name), (isWide || columns.length <= 32) && (isWide ? name : `${at}`));
  const line = ({ region, cells }) => {
    const { label } = regions.get(region);
    const cell = (figure, at) => {
      const backgroundColor = figure && `color-mix(in srgb, var(--accent) ${7 + 0.55 * figure[0]}%, var(--panel))`;
      const tip = tipped(`${label}\n${columns[at]}: ${figure?.[1] ?? "did not run"}`);
      return make("span.cell", { style: { backgroundColor }, click: () => select(region), ...tip }, isWide && figure?.[1]);
    };
    return [make("button.plain.name", { type: "button", click: () => select(region) }, label), ...cells.map(cell)];
  };
  const map = byId("heat-map");
  map.style.gridTemplateColumns = `minmax(120px, 200px) repeat(${columns.length}, minmax(3px, 130px))`;
  map.replaceChildren(make("span"), ...columns.map(heading), ...rows.flatMap(line));
  const rest = leftOut && ` Not shown: ${leftOut}.`;
  byId("heat-key").textContent = `Self time.${rest}`;
}

export function showHeat() {
  choices(byId("heat-kinds"), data.heat.map((map) => `By ${map.noun}`), (at) => drawHeat(data.heat[at]));
}
