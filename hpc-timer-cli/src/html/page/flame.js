// The flame graph. Workers' frames are striped, and as wide as one mean thread's time.
import { byId, make, showTip, tipped } from "./dom.js";
import { colour, data, isMatch, on, roots, select, state, textOf } from "./state.js";

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 1.5;
const DEEPEST_FRAME = 200;
const FRAME_FIGURES = ["total", "self", "waiting", "calls", "% run", "GFLOP/s", "GB/s", "change", "change %"];

let zoomed = null;

function frameColour(path) {
  if (!data.baseline) return colour(path.region);
  const side = path.shade > 0 ? "--slower" : "--faster";
  return `color-mix(in srgb, var(${side}) ${Math.round(80 * Math.abs(path.shade))}%, var(--rule))`;
}

function frame(path, [left, width], level, isAbove = false) {
  const kind = path.measured ? " measured elsewhere" : path.workers ? " of thread time" : "";
  const figures = FRAME_FIGURES.filter((it) => textOf(path, it)).map((it) => `${it}: ${textOf(path, it)}`);
  const caution = path.workers ? [`${path.measured ? "Measured elsewhere" : "Summed over workers"}, and so no share of the wall time.`] : [];
  const element = make(
    "div.frame.name",
    {
      style: { left: `${left}px`, width: `${width}px`, top: `${level * FRAME_HEIGHT}px`, backgroundColor: frameColour(path) },
      "data-path": path.id,
      click: (event) => {
        showTip(event);
        zoomed = path;
        select(path.region, path);
      },
      ...tipped([path.name, ...figures, ...caution].join("\n")),
    },
    width > 30 && `${path.name} · ${textOf(path, "total")}${kind}`,
  );
  element.classList.toggle("workers", path.workers);
  element.classList.toggle("above", isAbove);
  element.classList.toggle("dimmed", !isMatch(path.region));
  element.classList.toggle("selected", state.path ? state.path === path : state.region === path.region);
  return element;
}

/** Stands for frames that are each too narrow, whose time would otherwise pass for their parent's own. */
function folded(count, [left, width], level) {
  const style = { left: `${left}px`, width: `${width}px`, top: `${level * FRAME_HEIGHT}px`, backgroundColor: "var(--rule)" };
  const text = `${count.toLocaleString("en")} more`;
  return make("div.frame.name", { style, ...tipped(`${text}, too narrow to draw. The call tree lists them.`) }, width > 30 && text);
}

/** `outermost` fill the width, under the frames of `ancestors`. */
function stack(outermost, ancestors, fullWidth) {
  const frames = ancestors.map((path, level) => frame(path, [0, fullWidth], level, true));
  let levels = ancestors.length;
  const place = (paths, [left, width], span, level) => {
    // Children exceed their parent beside workers, and under mutual recursion.
    const scale = width / Math.max(span, paths.reduce((sum, path) => sum + path.span, 0), 1);
    const longestFirst = [...paths].sort((a, b) => b.span - a.span);
    for (const [at, path] of longestFirst.entries()) {
      const extent = [left, path.span * scale];
      if (extent[1] < NARROWEST_FRAME || level > ancestors.length + DEEPEST_FRAME) {
        const rest = scale * longestFirst.slice(at).reduce((sum, it) => sum + it.span, 0);
        if (rest < NARROWEST_FRAME) break;
        frames.push(folded(paths.length - at, [left, rest], level));
        levels = Math.max(levels, level + 1);
        break;
      }
      frames.push(frame(path, extent, level));
      levels = Math.max(levels, level + 1);
      place(path.children, extent, path.span, level + 1);
      left += extent[1];
    }
  };
  place(outermost, [0, fullWidth], 0, ancestors.length);
  const element = make("div.stack", { style: { height: `${levels * FRAME_HEIGHT}px` } });
  frames.forEach((it) => element.append(it));
  return element;
}

function drawFlame() {
  const holder = byId("frames");
  byId("flame-reset").disabled = !zoomed;
  if (zoomed) {
    const ancestors = [];
    for (let path = zoomed.above; path; path = path.above) ancestors.unshift(path);
    return holder.replaceChildren(stack([zoomed], ancestors, holder.clientWidth));
  }
  const apart = roots.filter((path) => path.apart && path.span > 0);
  holder.replaceChildren(stack(roots.filter((path) => !path.apart), [], holder.clientWidth));
  if (apart.length > 0) {
    holder.append(make("h3", {}, "On other threads, with no parent, and to a scale of their own"));
    holder.append(stack(apart, [], holder.clientWidth));
  }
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
  const zoomOut = () => {
    zoomed = null;
    drawFlame();
  };
  byId("flame-reset").addEventListener("click", zoomOut);
  addEventListener("keydown", (event) => event.key === "Escape" && zoomOut());
  addEventListener("resize", drawFlame);
  on("select", drawFlame);
  on("search", drawFlame);
}
