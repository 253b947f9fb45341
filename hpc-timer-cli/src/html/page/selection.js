// What the view's fields mean for regions and paths: which are selected, and which match the search.
import { data, paths, regions } from "./data.js";
import { change, view } from "./view.js";

/** @type {() => import("./data.js").Path|undefined} */
export const selectedPath = () => paths.get(view.path);

/** At first it is the region with the most time of its own. */
export const selectedRegion = () => regions.get(selectedPath()?.region ?? view.region) ?? data.regions[0];

/**
 * @param {import("./data.js").Row} row A region, or a call path.
 * @returns {object} The change of the view that selects it.
 */
export const selecting = (row) => ({ region: row.region, path: row.id ?? null, call: null });

/** @type {(row: import("./data.js").Row, gesture?: string) => void} */
export const select = (row, gesture) => change(selecting(row), gesture);

const plain = (name) => name.toLowerCase().replace(/\s+/g, " ").trim();

/** A name matches in any of the forms that the page shows it in, and a path also as `caller › callee`. */
function findMatches(search) {
  const parts = search.split(/›| > /).map(plain).filter((part) => part && part !== "…");
  if (parts.length === 0) return null;
  const ofRegion = ({ region }) => [regions.get(region).name, data.details[region]?.key ?? ""];
  const holds = (path, part) => [path.name, ...ofRegion(path)].some((name) => plain(name).includes(part));
  const endsIn = (path, count) => count === 0 || (path && holds(path, parts[count - 1]) && endsIn(path.above, count - 1));
  const found = data.paths.filter((path) => holds(path, plain(search)) || (parts.length > 1 && endsIn(path, parts.length)));
  return { text: plain(search), paths: new Set(found), regions: new Set(found.map((path) => path.region)) };
}

const known = { search: null, matches: null };

/** @returns {{text: string, paths: Set<object>, regions: Set<number>}|null} It is null without a search. */
export function matches() {
  if (known.search !== view.search) Object.assign(known, { search: view.search, matches: findMatches(view.search ?? "") });
  return known.matches;
}

/** @type {(row: import("./data.js").Row) => boolean} */
export const isMatch = (row) => !matches() || (row.id === undefined ? matches().regions.has(row.region) : matches().paths.has(row));
