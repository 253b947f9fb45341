// The sampled functions and the annotated source, for the side panel.
import { titled } from "./charts.js";
import { make } from "./dom.js";
import { tipped } from "./tip.js";

const shaded = (share) => `color-mix(in srgb, var(--heat) ${8 + 0.4 * parseFloat(share)}%, var(--panel))`;

function functionRow([name, share, error, time, samples, line]) {
  const row = make(
    "div.function",
    { style: { backgroundImage: `linear-gradient(to right, var(--selected) ${share}%, transparent 0)` } },
    make("span", {}, name),
    make("span.number", {}, `${share}%`),
    make("span.faint", {}, line),
    make("span.number.faint", {}, [error, time].filter(Boolean).join(" · ")),
  );
  return tipped(row, [name, samples && `${samples} samples`, error && `${share}% ${error}, with 95% confidence`, line && `its hottest line is ${line}`].filter(Boolean).join("\n"));
}

function excerpt([file, lines]) {
  const line = ([number, share, text], at) => [
    at > 0 && number > lines[at - 1][0] + 1 && make("div.faint", {}, "⋮"),
    make(share ? "div.line" : "div.line.faint", { style: { backgroundColor: share && shaded(share) } }, make("span.number", {}, share), make("span.number", {}, `${number}`), make("code", {}, text)),
  ];
  return make("div.excerpt", {}, make("p.faint", {}, file), ...lines.flatMap(line));
}

/** @type {(section: {title: string, whole: string, functions: string[][], source: [string, [number, string|null, string][]][]|null}) => Node} */
export const sampledSection = ({ title, whole, functions, source }) =>
  make("div.sampled", {}, ...titled(title, make("p.faint", {}, whole), ...functions.map(functionRow), ...(source ?? []).map(excerpt)));
