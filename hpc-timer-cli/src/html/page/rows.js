// Which rows and columns the table has under the present view, and in what order.
import { ancestorsOf, data, longestFirst, roots } from "./data.js";
import { isMatch, matches, selectedPath, selectedRegion } from "./selection.js";
import { view } from "./view.js";

/** The tree starts open as far as keeps it about this long. */
const FIRST_ROWS = 60;

const hasFigures = (rows, at) => rows.some((row) => row.values[at] !== null);

/** The sets of columns that have something to show. */
export const metrics = data.metrics.filter(({ name, columns }) => columns.slice(0, name === "Work" ? 2 : undefined).some((at) => hasFigures(data.paths, at)));

export const isTree = () => view.table !== "flat";
export const metric = () => metrics.find((it) => it.name === view.columns) ?? metrics[0];
export const allRows = () => (isTree() ? data.paths : data.regions);

/** @returns {number[]} The places, in a row's figures, of the columns that are shown. */
export const shownColumns = () => metric().columns.filter((at) => hasFigures(allRows(), at));

/** @returns {{by: number|"name", rising: boolean}} */
export function order() {
  const columns = shownColumns();
  const titled = (title) => columns.find((at) => data.titles[at] === title);
  const chosen = view.sort === "name" ? "name" : titled(view.sort);
  if (chosen !== undefined) return { by: chosen, rising: view.rising === 1 };
  return { by: !isTree() && data.titles[columns[0]] === "total" ? titled("self") : columns[0], rising: false };
}

/** The selected row. In the tree, a region that is selected without a path is shown by its longest. */
export const selectedRow = () => (isTree() ? (selectedPath() ?? longestFirst(selectedRegion().paths)[0]) : selectedRegion());

const openAtFirst = new Set();
let firstCount = roots.length;
for (const path of [...data.paths].sort((a, b) => b.span - a.span || a.depth - b.depth)) {
  if (firstCount < FIRST_ROWS && (!path.above || openAtFirst.has(path.above))) {
    openAtFirst.add(path);
    firstCount += path.children.length;
  }
}

/** @returns {Set<import("./data.js").Path>} Those that the reader left open, and those above the selected one. */
export function openPaths() {
  const toggled = new Set(view.toggled);
  const byHand = data.paths.filter((path) => openAtFirst.has(path) !== toggled.has(path.id));
  return new Set([...byHand, ...ancestorsOf(selectedRow())]);
}

/**
 * @param {Set<import("./data.js").Path>} open
 * @returns {number[]|null} The view's `toggled` that leaves just these paths open.
 */
export function toggledFor(open) {
  const ids = data.paths.filter((path) => openAtFirst.has(path) !== open.has(path)).map((path) => path.id);
  return ids.length > 0 ? ids : null;
}

/** A row without the figure comes last either way. A change is as large whatever its sign. */
function comparison() {
  const { by, rising } = order();
  const [sign, collator] = [rising ? 1 : -1, new Intl.Collator("en", { numeric: true })];
  if (by === "name") return (a, b) => sign * collator.compare(a.name, b.name);
  return (a, b) => (a.values[by] === null) - (b.values[by] === null) || sign * (Math.abs(a.values[by]) - Math.abs(b.values[by]));
}

/** @returns {import("./data.js").Row[]} In a search, the tree has the matches and the ways to them. */
export function listRows() {
  const compare = comparison();
  // A removed row has no figures but its changes.
  const exists = (row) => !row.removed || metric().name === "Change";
  if (!isTree()) return data.regions.filter((row) => exists(row) && isMatch(row)).sort(compare);
  const [wanted, open] = [new Set(), openPaths()];
  for (const match of matches()?.paths ?? []) {
    for (let path = match; path && exists(match) && !wanted.has(path); path = path.above) wanted.add(path);
  }
  const chosen = (paths) => paths.filter((path) => (matches() ? wanted.has(path) : exists(path))).sort(compare).reverse();
  const [rows, pending] = [[], chosen(roots)];
  while (pending.length > 0) {
    const path = pending.pop();
    rows.push(path);
    if (matches() || open.has(path)) pending.push(...chosen(path.children));
  }
  return rows;
}
