// The report's data, with its call paths linked into a tree. Nothing changes it once the page is open.
import { byId } from "./dom.js";

/**
 * A row of the flat table or, with `id`, of the call tree.
 * @typedef {{region: number, name: string, values: (number|null)[], texts: string[], removed?: boolean}} Row
 * @typedef {Row & {label: string, mpi: boolean, paths: Path[]}} Region
 * @typedef {Row & {id: number, span: number, above?: Path, depth: number, children: Path[]}} Path
 */

export const data = JSON.parse(byId("data").textContent);
data.paths.push(...(data.removed?.paths ?? []));
data.regions.push(...(data.removed?.regions ?? []));
/** @type {Map<number, Region>} */
export const regions = new Map(data.regions.map((row) => [row.region, Object.assign(row, { paths: [] })]));
/** @type {Map<number, Path>} */
export const paths = new Map();
/** @type {Path[]} */
export const roots = [];

for (const path of data.paths) {
  path.above = paths.get(path.parent);
  path.depth = path.above ? path.above.depth + 1 : 0;
  path.children = [];
  (path.above?.children ?? roots).push(path);
  regions.get(path.region).paths.push(path);
  paths.set(path.id, path);
}

/** @type {(row: Row, title: string) => string|undefined} */
export const textOf = (row, title) => row.texts[data.titles.indexOf(title)];

/** @type {(some: Path[]) => Path[]} */
export const longestFirst = (some) => [...some].sort((a, b) => b.span - a.span);

/**
 * @param {Path|undefined} path
 * @returns {Path[]} The paths above it, the outermost first.
 */
export function ancestorsOf(path) {
  const found = [];
  for (let above = path?.above; above; above = above.above) found.push(above);
  return found.reverse();
}
