// The small charts of the side panel.
import { make } from "./dom.js";
import { tipped } from "./tip.js";

/** @type {(title: string, ...content: (Node|false|undefined)[]) => Node[]} */
export const titled = (title, ...content) => [make("h3", {}, title), ...content];

/** Joins phrases so that a line never breaks inside one. */
const phrases = (all) => all.map((phrase) => phrase.replaceAll(" ", "\u00a0")).join(" · ");

/** @type {(durations: {calls: number[], edges: string[], quantiles: [string, string, number][]}) => Node[]} */
export function histogram({ calls, edges, quantiles }) {
  const fullest = Math.max(...calls);
  const column = (count, at) => {
    // Never quite flat, so that one slow call in a million still shows.
    const height = count > 0 ? `max(2px, ${(100 * count) / fullest}%)` : "0";
    return tipped(make("span.column", { style: { height } }), `${edges[at]} to ${edges[at + 1]}\n${count.toLocaleString("en")} calls`);
  };
  const lines = quantiles.slice(1, -1).map(([, , place]) => make("span.quantile", { style: { left: `${place}%` } }));
  return titled(
    "Durations, on a log scale",
    make("div.chart", {}, ...calls.map(column), ...lines),
    make("div.axis", {}, make("span", {}, edges[0]), make("span", {}, edges.at(-1))),
    make("p", { id: "quantiles" }, phrases(quantiles.map(([name, time]) => `${name} ${time}`))),
  );
}

/** @type {(history: {heights: (number|null)[], tips?: string[], ends: string[], facts: string[], findings: string[]}) => Node[]} */
export function historyChart({ heights, tips, ends, facts, findings }) {
  const column = (percent, at) => tipped(make("span.column", { style: { height: percent === null ? "0" : `max(1px, ${percent}%)` } }), tips?.[at]);
  return titled(
    "Mean call, over the run",
    make("div.chart", { id: "history" }, ...heights.map(column)),
    make("div.axis", {}, ...ends.map((end) => make("span", {}, end))),
    make("p", { id: "history-facts" }, phrases(facts)),
    ...findings.map((finding) => make("p.finding", {}, finding)),
  );
}

/** @type {(spread: {title: string, bars?: number[], text: string}) => Node[]} */
export function spreadChart({ title, bars, text }) {
  const columns = bars?.map((percent) => make("span.column", { style: { height: `max(1px, ${percent}%)` } }));
  return titled(title, columns && make("div.chart.low", {}, ...columns), make("p.spread", {}, text));
}
