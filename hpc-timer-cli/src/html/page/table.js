// The call tree and the flat table. Only the rows in view are elements.
import { colour } from "./colours.js";
import { data } from "./data.js";
import { actOnKey, byId, choices, clamp, make, refill, watchWidth, widestOf } from "./dom.js";
import { allRows, isTree, listRows, metric, metrics, openPaths, order, selectedRow, shownColumns, toggledFor } from "./rows.js";
import { matches, selecting } from "./selection.js";
import { change, view, watch } from "./view.js";

const ROW_HEIGHT = 24;
const ROWS_IN_VIEW = 22;
/** The bar is drawn only if it leaves the names this much room. */
const [ROOM_FOR_NAMES, BAR_WIDTH] = [280, 110];
/** These columns give way, in this order, until the names have so much room. */
const [ALSO_UNDER_CALLS, LEAST_FOR_NAMES] = [["p99", "mean"], 230];
/** A deep tree is indented in smaller steps. Past the most, a row has its depth as a number. */
const [INDENT_STEPS, MOST_INDENT] = [[5, 12], 100];
const CELL_PADDING = 14;

/** What follows from the view. It is kept so that scrolling need not work it out again. */
const drawn = { rows: [], columns: [], barred: null, open: new Set(), selected: null, indent: 0 };

/** Selects a row. The paths that are open stay so, even those that only the selection had opened. */
function selectRow(row, gesture, isOpen = drawn.open.has(row)) {
  if (!row) return;
  const open = new Set(drawn.open);
  open[isOpen ? "add" : "delete"](row);
  change({ ...selecting(row), ...(isTree() && !matches() && { toggled: toggledFor(open) }) }, gesture);
}

const toggle = (path) => selectRow(path, null, !drawn.open.has(path));
const isParent = (row) => !matches() && row?.children?.length > 0;

function nameCell(row) {
  const twist = isParent(row) && (drawn.open.has(row) ? "▾" : "▸");
  const remark = row.apart ?? (row.removed && "removed");
  return make(
    "span.name",
    { role: "gridcell", title: row.name, style: { paddingLeft: `${Math.min((row.depth ?? 0) * drawn.indent, MOST_INDENT)}px` } },
    isTree() && make("span.twist", {}, twist),
    make(row.workers ? "span.swatch.workers" : "span.swatch", { style: { backgroundColor: colour(row.region) } }),
    row.depth * drawn.indent > MOST_INDENT && make("span.faint", {}, `[${row.depth}] `),
    row.name,
    remark && make("span.faint", {}, ` (${remark})`),
  );
}

function bar(row) {
  const { at, largest } = drawn.barred;
  const background = data.titles[at].startsWith("change") ? `var(${row.values[at] > 0 ? "--slower" : "--faster"})` : "";
  return make("span.meter", { "aria-hidden": true }, make("span", { style: { width: `${(100 * Math.abs(row.values[at])) / largest}%`, background } }));
}

function drawRows() {
  const first = Math.max(0, Math.floor(byId("grid").scrollTop / ROW_HEIGHT) - 2);
  const element = (row, place) =>
    make(
      "div",
      {
        role: "row",
        id: row === drawn.selected ? "selected-row" : undefined,
        style: { top: `${(first + place) * ROW_HEIGHT}px` },
        "aria-rowindex": first + place + 2,
        "aria-level": (row.depth ?? 0) + 1,
        "aria-selected": row === drawn.selected,
        "aria-expanded": isParent(row) ? drawn.open.has(row) : undefined,
        click: (event) => (event.target.matches(".twist") && isParent(row) ? toggle(row) : selectRow(row)),
      },
      nameCell(row),
      drawn.barred && bar(row),
      ...drawn.columns.map(({ at, width }) => make("span.number", { role: "gridcell", style: { width: `${width}px` } }, row.texts[at])),
    );
  byId("grid-rows").replaceChildren(...drawn.rows.slice(first, first + ROWS_IN_VIEW + 4).map(element));
  byId("grid").setAttribute("aria-activedescendant", byId("selected-row") ? "selected-row" : "");
}

/** A column is as wide as its figures, and its title wraps, so that as many as possible are in view. */
function fitColumns(sortedBy) {
  const describe = (at) => {
    const words = `${data.titles[at]}${at === sortedBy ? "\u00a0↓" : ""}`.split(/ |(?<=-)/);
    const width = Math.max(widestOf(allRows().map((row) => row.texts[at]), "13px"), ...words.map((word) => widestOf([word], "600 12px")));
    return { at, width: width + CELL_PADDING, largest: allRows().reduce((most, row) => Math.max(most, Math.abs(row.values[at])), Number.MIN_VALUE) };
  };
  drawn.columns = shownColumns().map(describe);
  const spare = () => drawn.columns.reduce((left, { width }) => left - width, byId("grid").clientWidth);
  for (const title of metric().name === "Time" ? ALSO_UNDER_CALLS : []) {
    if (spare() < LEAST_FOR_NAMES) drawn.columns = drawn.columns.filter(({ at }) => at === sortedBy || data.titles[at] !== title);
  }
  drawn.barred = spare() >= ROOM_FOR_NAMES + BAR_WIDTH && (drawn.columns.find(({ at }) => at === sortedBy) ?? drawn.columns[0]);
}

function drawHead() {
  const { by, rising } = order();
  fitColumns(by);
  const heading = (classes, key, title, width) => {
    const click = () => change({ sort: key === "name" ? key : title, rising: (by === key ? !rising : key === "name") ? 1 : null });
    const options = { role: "columnheader", "data-title": title, "aria-sort": by === key ? (rising ? "ascending" : "descending") : undefined, style: { width } };
    return make(classes, options, make("button.plain", { type: "button", "data-key": key, click }, title, by === key && (rising ? "\u00a0↑" : "\u00a0↓")));
  };
  const figures = drawn.columns.map(({ at, width }) => heading("span.number", at, data.titles[at], `${width}px`));
  refill(byId("grid-head"), [heading("span.name", "name", "region"), drawn.barred && make("span.meter"), ...figures]);
}

function drawChoices() {
  const chooseKind = (name) => change({ table: name === "Flat" ? "flat" : null, sort: null, rising: null });
  refill(byId("table-kinds"), choices(["Call tree", "Flat"], isTree() ? "Call tree" : "Flat", chooseKind));
  refill(byId("metrics"), choices(metrics.map((it) => it.name), metric().name, (columns) => change({ columns, sort: null, rising: null })));
}

/** A new order is shown from its top, and a new selection is scrolled to. */
function drawTable(changed) {
  const [grid, hasChanged] = [byId("grid"), (...keys) => keys.some((key) => changed.includes(key))];
  const isFirst = changed.length === 0;
  if (isFirst || hasChanged("table", "columns", "sort", "rising")) {
    drawChoices();
    drawHead();
  }
  Object.assign(drawn, { rows: listRows(), open: openPaths(), selected: selectedRow() });
  const deepest = drawn.rows.reduce((most, row) => Math.max(most, row.depth ?? 0), 1);
  drawn.indent = clamp(Math.floor(MOST_INDENT / deepest), ...INDENT_STEPS);
  grid.setAttribute("aria-rowcount", drawn.rows.length + 1);
  byId("grid-rows").style.height = `${drawn.rows.length * ROW_HEIGHT}px`;
  if (hasChanged("table", "columns", "sort", "rising", "search")) grid.scrollTop = 0;
  const at = drawn.rows.indexOf(drawn.selected);
  if (at >= 0 && (hasChanged("region", "path") || (isFirst && view.region !== null))) {
    grid.scrollTop = clamp(grid.scrollTop, (at + 1) * ROW_HEIGHT + byId("grid-head").offsetHeight - grid.clientHeight, at * ROW_HEIGHT);
  }
  drawRows();
}

function onTableKey(event) {
  if (event.target !== byId("grid")) return;
  const { rows, selected: row, open } = drawn;
  const at = rows.indexOf(row);
  const go = (place) => selectRow(rows[clamp(place, 0, rows.length - 1)], "table keys");
  actOnKey(event, {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + ROWS_IN_VIEW - 4),
    PageUp: () => go(at - ROWS_IN_VIEW + 4),
    Home: () => go(0),
    End: () => go(Infinity),
    ArrowRight: () => isParent(row) && (open.has(row) ? go(at + 1) : toggle(row)),
    ArrowLeft: () => (isParent(row) && open.has(row) ? toggle(row) : selectRow(row.above, "table keys")),
    Enter: () => isParent(row) && toggle(row),
  });
  if (event.defaultPrevented) byId("selected-row")?.scrollIntoView({ block: "nearest" });
}

export function showTable() {
  byId("grid").addEventListener("scroll", drawRows);
  byId("grid").addEventListener("keydown", onTableKey);
  watch(["region", "path", "search", "table", "columns", "sort", "rising", "toggled"], drawTable);
  watchWidth(byId("grid"), () => {
    drawHead();
    drawRows();
  });
}
