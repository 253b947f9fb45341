// Shows the sections that the data has, and wires up the header.
import { showDetails } from "./details.js";
import { byId, make, showNotes } from "./dom.js";
import { showFlame } from "./flame.js";
import { showHeat } from "./heat.js";
import { announce, data, on, search, select, state } from "./state.js";
import { showSummary } from "./summary.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";

function showRoofline() {
  const { points, notes } = data.roofline;
  showNotes(byId("roofline-notes"), points > 0 ? notes : ["no region declares work: give some `flops =` and `bytes =`."]);
  for (const point of document.querySelectorAll("#roofline .point")) {
    const region = Number(point.dataset.region);
    point.addEventListener("click", () => select(region));
    on("select", () => point.classList.toggle("selected", state.region === region));
  }
}

function wireTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    announce("theme");
  };
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").addEventListener("click", () => setDark(document.documentElement.dataset.theme !== "dark"));
  setDark(system.matches);
}

function wireSearch() {
  const field = byId("search");
  field.addEventListener("input", () => search(field.value));
  on("search", () => {
    byId("matches").textContent = state.matches ? `${state.matches.size} of ${data.regions.length} regions` : "";
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === field) return;
    event.preventDefault();
    field.focus();
  });
}

wireTheme();
wireSearch();
showSummary();
const hasRows = data.paths.length > 0;
const parts = [
  ["details", hasRows, showDetails],
  ["flame", hasRows, showFlame],
  ["tables", hasRows, showTable],
  ["heat", hasRows && data.heat.length > 0, showHeat],
  ["roofline", data.roofline, showRoofline],
  ["timeline", data.timeline, showTimeline],
].filter(([, isThere]) => isThere);
// First all of them, so that each finds its final width.
parts.forEach(([id]) => (byId(id).hidden = false));
parts.forEach(([, , show]) => show());
const link = (section) => make("a", { href: `#${section.id}` }, section.dataset.name);
byId("sections").append(...[...document.querySelectorAll("section:not([hidden])")].map(link));
if (hasRows) select(data.regions[0].region);
