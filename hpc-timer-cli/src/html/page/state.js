// The report's data, and what the reader has selected and searched for.
import { byId } from "./dom.js";

export const data = JSON.parse(byId("data").textContent);
export const regions = new Map(data.regions.map((row) => [row.region, row]));
export const roots = [];

const pathsById = new Map();
for (const path of data.paths) {
  path.above = pathsById.get(path.parent);
  path.depth = path.above ? path.above.depth + 1 : 0;
  path.children = [];
  (path.above?.children ?? roots).push(path);
  pathsById.set(path.id, path);
}

/** `path` is set only if the region was reached through one. `matches` is null without a search. */
export const state = { region: null, path: null, matches: null };

const listeners = { select: [], search: [], theme: [] };
export const on = (change, listener) => listeners[change].push(listener);
export const announce = (change) => listeners[change].forEach((listener) => listener());

export function select(region, path = null) {
  if (!regions.has(region)) return;
  Object.assign(state, { region, path });
  announce("select");
}

export function search(text) {
  const wanted = text.trim().toLowerCase();
  const holds = (row) => [row.label, data.details[row.region].key].some((it) => it.toLowerCase().includes(wanted));
  state.matches = wanted ? new Set(data.regions.filter(holds).map((row) => row.region)) : null;
  announce("search");
}

export const isMatch = (region) => state.matches?.has(region) ?? true;
export const textOf = (row, title) => row.texts[data.titles.indexOf(title)];
export const valueOf = (row, title) => row.values[data.titles.indexOf(title)];

/** A name has one hue everywhere. Violet is kept for MPI. */
export function hue(label, isMpi) {
  const hash = [...label].reduce((sum, it) => Math.imul(sum ^ it.codePointAt(0), 0x9e3779b1) >>> 0, 7);
  return isMpi ? 265 + ((hash >>> 16) % 45) : (hash >>> 16) % 215;
}

export function colour(region) {
  const row = regions.get(region);
  return `hsl(${hue(row.label, row.mpi)} var(--saturation) var(--lightness))`;
}
