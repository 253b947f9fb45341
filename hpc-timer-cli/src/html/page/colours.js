// A region has one colour everywhere, chosen to differ from those of the regions that are drawn beside it.
import { data, longestFirst, regions, roots } from "./data.js";

/** Each colour is a hue with one of the theme's two shades. Violet is kept for MPI. */
const inBothShades = (hues) => [0, 1].flatMap((shade) => hues.map((hue) => ({ hue, shade })));
const PALETTE = inBothShades([155, 88, 245, 42, 200, 120]);
const MPI_PALETTE = inBothShades([305, 275, 335]);
/** A path is set against so many of its longer siblings. */
const NEAREST_SIBLINGS = 5;

/** For each region, its neighbours, each with how much it matters that the two differ. */
function findNeighbours() {
  const neighbours = new Map(data.regions.map(({ region }) => [region, new Map()]));
  const join = (a, b, weight) => {
    for (const [from, to] of [[a, b], [b, a]]) {
      const known = neighbours.get(from.region);
      known.set(to.region, Math.max(weight, known.get(to.region) ?? 0));
    }
  };
  for (const siblings of [roots, ...data.paths.map((path) => path.children)].map(longestFirst)) {
    for (const [at, path] of siblings.entries()) {
      if (path.above) join(path, path.above, 6);
      siblings.slice(Math.max(0, at - NEAREST_SIBLINGS), at).forEach((other) => join(path, other, other === siblings[at - 1] ? 3 : 2));
    }
  }
  return neighbours;
}

function chooseColours() {
  const [neighbours, chosen, uses] = [findNeighbours(), new Map(), new Map()];
  const likeness = (a, b) => (b ? Math.max(0, 1 - Math.abs(a.hue - b.hue) / 70) * (a.shade === b.shade ? 1 : 0.6) : 0);
  for (const { region } of longestFirst(data.paths)) {
    if (chosen.has(region)) continue;
    const near = [...neighbours.get(region)];
    // Among colours that are equally unlike the neighbours', the least used wins.
    const cost = (paint) => near.reduce((sum, [other, weight]) => sum + weight * likeness(paint, chosen.get(other)), 0) + (0.5 * (uses.get(paint) ?? 0)) / (chosen.size + 1);
    const palette = regions.get(region).mpi ? MPI_PALETTE : PALETTE;
    const costs = palette.map(cost);
    const best = palette[costs.indexOf(Math.min(...costs))];
    chosen.set(region, best);
    uses.set(best, (uses.get(best) ?? 0) + 1);
  }
  return chosen;
}

const colours = chooseColours();

/**
 * @param {number|null} region One that the page lacks is grey.
 * @param {(name: string) => string} variable Gives a variable of the theme. A canvas needs its value.
 * @returns {string} A colour in CSS. Its lightness is the theme's, which keeps labels legible on any hue.
 */
export function colour(region, variable = (name) => `var(--${name})`) {
  const paint = colours.get(region);
  return paint ? `oklch(${variable(`shade-${paint.shade}`)} ${paint.hue})` : variable("neutral");
}
