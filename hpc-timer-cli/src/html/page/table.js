// The call tree and the flat table. Only the rows in view are elements.
import { byId, choices, make } from "./dom.js";
import { colour, data, isMatch, on, roots, select, state } from "./state.js";

const ROW_HEIGHT = 24;
const ROWS_IN_VIEW = 22;
/** The tree starts open as far as keeps it about this long. */
const FIRST_ROWS = 60;

const table = { isTree: true, metric: null, columns: [], sortBy: null, rising: false, rows: [] };
const opened = new Set();

const allRows = () => (table.isTree ? data.paths : data.regions);
/** The selected path or, where only a region is selected, its longest. */
let selectedPath = null;
const isSelected = (row) => (table.isTree ? selectedPath === row : state.region === row.region);
const selectRow = (row) => row && select(row.region, table.isTree ? row : null);

function openLongest() {
  let count = roots.length;
  for (const path of [...data.paths].sort((a, b) => b.span - a.span || a.depth - b.depth)) {
    if (count < FIRST_ROWS && (!path.above || opened.has(path.above))) {
      opened.add(path);
      count += path.children.length;
    }
  }
}

/** A row without the figure comes last either way. A change is as large whatever its sign. */
function sorted(rows) {
  const { sortBy, rising } = table;
  const key = (row) => (row.values[sortBy] === null ? null : Math.abs(row.values[sortBy]));
  const compare = (a, b) => {
    if (sortBy === "name") return (rising ? 1 : -1) * a.name.localeCompare(b.name);
    return (key(a) === null) - (key(b) === null) || (rising ? 1 : -1) * (key(a) - key(b));
  };
  return [...rows].sort(compare);
}

/** In a search, the tree has the matches and the ways to them. */
function treeRows() {
  const wanted = new Set();
  for (const match of state.matches ? data.paths.filter((path) => isMatch(path.region)) : []) {
    for (let path = match; path && !wanted.has(path); path = path.above) wanted.add(path);
  }
  const chosen = (paths) => sorted(paths.filter((path) => !state.matches || wanted.has(path))).reverse();
  const [rows, pending] = [[], chosen(roots)];
  while (pending.length > 0) {
    const path = pending.pop();
    rows.push(path);
    if (state.matches || opened.has(path)) pending.push(...chosen(path.children));
  }
  return rows;
}

function toggle(path, open = !opened.has(path)) {
  if (state.matches) return;
  opened[open ? "add" : "delete"](path);
  listRows();
}

function nameCell(row) {
  const twist = !state.matches && row.children?.length > 0 && (opened.has(row) ? "▾" : "▸");
  return make(
    "span.name",
    { role: "gridcell", title: row.name, style: { paddingLeft: `${Math.min(row.depth ?? 0, 20) * 14}px` } },
    table.isTree && make("span.twist", { click: () => toggle(row) }, twist),
    make(row.workers ? "span.swatch.workers" : "span.swatch", { style: { backgroundColor: colour(row.region) } }),
    row.name,
    row.apart && make("span.faint", {}, ` (${row.apart})`),
  );
}

function drawRows() {
  const first = Math.max(0, Math.floor(byId("grid").scrollTop / ROW_HEIGHT) - 2);
  const cell = (row, { at, width }) => make("span.number", { role: "gridcell", style: { width } }, row.texts[at]);
  const barred = table.columns.find(({ at }) => at === table.sortBy) ?? table.columns[0];
  const bar = (row) => {
    const width = barred && `${(100 * Math.abs(row.values[barred.at])) / barred.largest}%`;
    const isChange = data.titles[barred?.at]?.startsWith("change");
    const background = isChange ? `var(${row.values[barred.at] > 0 ? "--slower" : "--faster"})` : "";
    return make("span.meter", { "aria-hidden": true }, make("span", { style: { width, background } }));
  };
  const element = (row, place) =>
    make(
      "div",
      {
        role: "row",
        id: isSelected(row) ? "selected-row" : undefined,
        style: { top: `${(first + place) * ROW_HEIGHT}px` },
        "aria-rowindex": first + place + 2,
        "aria-level": (row.depth ?? 0) + 1,
        "aria-selected": isSelected(row),
        "aria-expanded": row.children?.length > 0 ? opened.has(row) : undefined,
        click: () => selectRow(row),
      },
      nameCell(row),
      bar(row),
      ...table.columns.map((column) => cell(row, column)),
    );
  byId("grid-rows").replaceChildren(...table.rows.slice(first, first + ROWS_IN_VIEW + 4).map(element));
  byId("grid").setAttribute("aria-activedescendant", byId("selected-row") ? "selected-row" : "");
}

function listRows() {
  table.rows = table.isTree ? treeRows() : sorted(data.regions.filter((row) => isMatch(row.region)));
  byId("grid").setAttribute("aria-rowcount", table.rows.length + 1);
  byId("grid-rows").style.height = `${table.rows.length * ROW_HEIGHT}px`;
  drawRows();
}

function sortTable(sortBy, rising) {
  Object.assign(table, { sortBy, rising });
  for (const heading of byId("grid-head").querySelectorAll("[data-key]")) {
    const isKey = heading.dataset.key === String(sortBy);
    heading.firstChild.textContent = heading.dataset.title + (isKey ? (rising ? " ↑" : " ↓") : "");
    if (isKey) heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
    else heading.removeAttribute("aria-sort");
  }
  listRows();
}

const hasFigures = (rows, at) => rows.some((row) => row.values[at] !== null);

function chooseColumns() {
  if (!table.metric) return;
  const describe = (at) => {
    const longest = allRows().reduce((most, row) => Math.max(most, row.texts[at].length), data.titles[at].length + 2);
    const largest = allRows().reduce((most, row) => Math.max(most, Math.abs(row.values[at])), Number.MIN_VALUE);
    return { at, width: `${Math.max(longest, 8) + 3}ch`, largest };
  };
  table.columns = table.metric.columns.filter((at) => hasFigures(allRows(), at)).map(describe);
  const heading = (classes, key, title, width) => {
    const click = () => sortTable(key, table.sortBy === key ? !table.rising : key === "name");
    const options = { role: "columnheader", "data-key": key, "data-title": title, style: { width } };
    return make(classes, options, make("button.plain", { type: "button", click }));
  };
  const figures = table.columns.map(({ at, width }) => heading("span.number", at, data.titles[at], width));
  byId("grid-head").replaceChildren(heading("span.name", "name", "region"), make("span.meter"), ...figures);
  const first = table.columns[0]?.at;
  sortTable(!table.isTree && data.titles[first] === "total" ? data.titles.indexOf("self") : first, false);
}

function reveal() {
  // The page opens with a region selected, and with the table at its top.
  const isOpening = selectedPath === null;
  selectedPath = state.path ?? data.paths.filter((it) => it.region === state.region).sort((a, b) => b.span - a.span)[0];
  for (let path = selectedPath?.above; path; path = path.above) opened.add(path);
  listRows();
  const [grid, at] = [byId("grid"), table.rows.findIndex(isSelected)];
  if (at < 0 || isOpening) return;
  grid.scrollTop = Math.min(at * ROW_HEIGHT, Math.max(grid.scrollTop, (at + 2) * ROW_HEIGHT - grid.clientHeight));
  drawRows();
}

function onTableKey(event) {
  const { rows } = table;
  const at = rows.findIndex(isSelected);
  const row = rows[at];
  const go = (place) => selectRow(rows[Math.max(0, Math.min(place, rows.length - 1))]);
  const isParent = row?.children?.length > 0;
  const action = {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + ROWS_IN_VIEW - 4),
    PageUp: () => go(at - ROWS_IN_VIEW + 4),
    Home: () => go(0),
    End: () => go(Infinity),
    ArrowRight: () => isParent && (opened.has(row) ? go(at + 1) : toggle(row, true)),
    ArrowLeft: () => (isParent && opened.has(row) ? toggle(row, false) : selectRow(row?.above)),
    Enter: () => isParent && toggle(row),
  }[event.key];
  if (action && event.target === byId("grid")) {
    event.preventDefault();
    action();
  }
}

export function showTable() {
  openLongest();
  choices(byId("table-kinds"), ["Call tree", "Flat"], (at) => {
    table.isTree = at === 0;
    chooseColumns();
  });
  const metrics = data.metrics.filter(({ name, columns }) => columns.slice(0, name === "Work" ? 2 : undefined).some((at) => hasFigures(data.paths, at)));
  choices(byId("metrics"), metrics.map((metric) => metric.name), (at) => {
    table.metric = metrics[at];
    chooseColumns();
  });
  byId("grid").addEventListener("scroll", drawRows);
  byId("grid").addEventListener("keydown", onTableKey);
  on("select", reveal);
  on("search", listRows);
}
