// The flame graph. Workers' frames are striped, and as wide as one mean thread's time.
import { colour } from "./colours.js";
import { ancestorsOf, data, longestFirst, paths, roots, textOf } from "./data.js";
import { actOnKey, byId, make, watchWidth } from "./dom.js";
import { isMatch, select, selectedPath, selectedRegion, selecting } from "./selection.js";
import { tipped } from "./tip.js";
import { change, view, watch } from "./view.js";

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 1.5;
const DEEPEST_FRAME = 200;
const FRAME_FIGURES = ["total", "self", "waiting", "calls", "% run", "GFLOP/s", "GB/s", "change", "change %"];

const zoomed = () => [paths.get(view.zoom)].find((path) => path?.span > 0);
const zoomTo = (path) => change({ ...selecting(path), zoom: path.id });
const hasRun = (path) => !path.removed;

function frameColour(path) {
  if (!isMatch(path)) return "var(--dim)";
  if (!data.baseline) return colour(path.region);
  const side = path.shade > 0 ? "--slower" : "--faster";
  return `color-mix(in srgb, var(${side}) ${Math.round(80 * Math.abs(path.shade))}%, var(--neutral))`;
}

function frame(path, [left, width], level) {
  const kind = path.measured ? " measured elsewhere" : path.workers ? " of thread time" : "";
  const figures = FRAME_FIGURES.filter((it) => textOf(path, it)).map((it) => `${it}: ${textOf(path, it)}`);
  const caution = path.workers ? [`${path.measured ? "Measured elsewhere" : "Summed over workers"}, and so no share of the wall time.`] : [];
  const style = { left: `${left}px`, width: `${width}px`, top: `${level * FRAME_HEIGHT}px`, backgroundColor: frameColour(path) };
  const options = { id: `frame-${path.id}`, role: "treeitem", "aria-label": path.name, "aria-level": level + 1, "data-path": path.id };
  const element = make("div.frame.name", { ...options, style, click: () => zoomTo(path) }, width > 30 && `${path.name} · ${textOf(path, "total")}${kind}`);
  element.classList.toggle("workers", path.workers);
  element.classList.toggle("above", level < (zoomed()?.depth ?? 0));
  element.classList.toggle("dimmed", !isMatch(path));
  element.classList.toggle("selected", selectedPath() ? selectedPath() === path : selectedRegion().region === path.region);
  return tipped(element, [path.name, ...figures, ...caution].join("\n"));
}

/** Stands for frames that are each too narrow, whose time would otherwise pass for their parent's own. */
function folded(hidden, [left, width], level) {
  const isLit = hidden.some(isMatch);
  const backgroundColor = isLit ? "var(--neutral)" : "var(--dim)";
  const style = { left: `${left}px`, width: `${width}px`, top: `${level * FRAME_HEIGHT}px`, backgroundColor };
  const text = `${hidden.length.toLocaleString("en")} more`;
  return tipped(make(isLit ? "div.frame.name" : "div.frame.name.dimmed", { style }, width > 30 && text), `${text}, too narrow to draw. The call tree lists them.`);
}

/** `outermost` fill the width, under the frames of `ancestors`. */
function stack(outermost, ancestors, fullWidth) {
  const element = make("div.stack");
  ancestors.forEach((path, level) => element.append(frame(path, [0, fullWidth], level)));
  let levels = ancestors.length;
  const place = (siblings, [left, width], span, level) => {
    // Children exceed their parent beside workers, and under mutual recursion.
    const scale = width / Math.max(span, siblings.reduce((sum, path) => sum + path.span, 0), 1);
    const ordered = longestFirst(siblings.filter(hasRun));
    for (const [at, path] of ordered.entries()) {
      const extent = [left, path.span * scale];
      if (extent[1] < NARROWEST_FRAME || level > ancestors.length + DEEPEST_FRAME) {
        const rest = scale * ordered.slice(at).reduce((sum, it) => sum + it.span, 0);
        if (rest < NARROWEST_FRAME) break;
        element.append(folded(ordered.slice(at), [left, rest], level));
        levels = Math.max(levels, level + 1);
        break;
      }
      element.append(frame(path, extent, level));
      levels = Math.max(levels, level + 1);
      place(path.children, extent, path.span, level + 1);
      left += extent[1];
    }
  };
  place(outermost, [0, fullWidth], 0, ancestors.length);
  element.style.height = `${levels * FRAME_HEIGHT}px`;
  return element;
}

function drawFlame() {
  const holder = byId("frames");
  const width = holder.clientWidth;
  byId("flame-reset").disabled = !zoomed();
  const apart = zoomed() ? [] : roots.filter((path) => path.apart && path.span > 0);
  holder.replaceChildren(stack(zoomed() ? [zoomed()] : roots.filter((path) => !path.apart), ancestorsOf(zoomed()), width));
  if (apart.length > 0) holder.append(make("h3", {}, "On other threads, with no parent, and to a scale of their own"), stack(apart, [], width));
  holder.setAttribute("aria-activedescendant", holder.querySelector(".selected")?.id ?? "");
}

/** The arrows move among the frames that are drawn. */
function onFlameKey(event) {
  const drawn = [...byId("frames").querySelectorAll("[data-path]")].map((it) => paths.get(Number(it.dataset.path)));
  const current = paths.get(Number(byId("frames").querySelector(".selected")?.dataset.path));
  const level = drawn.filter((path) => path.depth === current?.depth);
  const go = (next) => {
    const path = current ? next : drawn[0];
    if (!drawn.includes(path)) return;
    select(path, "flame keys");
    byId(`frame-${path.id}`).scrollIntoView({ block: "nearest" });
  };
  actOnKey(event, {
    ArrowLeft: () => go(level[level.indexOf(current) - 1]),
    ArrowRight: () => go(level[level.indexOf(current) + 1]),
    ArrowUp: () => go(current?.above),
    ArrowDown: () => go(drawn.find((path) => path.above === current)),
    Enter: () => current && zoomTo(current),
  });
}

export function showFlame() {
  const keyed = (classes, backgroundColor, text) => [make(classes, { style: { backgroundColor } }), text];
  const key = byId("flame-key");
  key.append("Click a frame to zoom.");
  if (data.paths.some((path) => path.workers)) {
    key.append(...keyed("span.swatch.workers", "var(--faint)", "thread time on workers, as wide as one thread's share"));
  }
  if (data.baseline) {
    key.append(...keyed("span.swatch", "var(--slower)", "slower or added"), ...keyed("span.swatch", "var(--faster)", "faster"));
  }
  byId("flame-reset").addEventListener("click", () => {
    change({ zoom: null });
    byId("frames").focus({ preventScroll: true });
  });
  byId("frames").addEventListener("keydown", onFlameKey);
  // In the search field and on the timeline, Escape has other work.
  addEventListener("keydown", (event) => event.key === "Escape" && !event.target.closest?.("input, #timeline") && change({ zoom: null }));
  watchWidth(byId("frames"), drawFlame);
  watch(["region", "path", "zoom", "search"], drawFlame);
}
