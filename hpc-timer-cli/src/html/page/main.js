// Shows the sections that the data has, and wires up the header.
import { showCalls } from "./calls.js";
import { data } from "./data.js";
import { showDetails } from "./details.js";
import { actOnKey, byId, make } from "./dom.js";
import { showFlame } from "./flame.js";
import { showHeat } from "./heat.js";
import { showMatrix } from "./matrix.js";
import { showRoofline } from "./roofline.js";
import { matches } from "./selection.js";
import { showSummary } from "./summary.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline/section.js";
import { listenForTips, refreshTip } from "./tip.js";
import { change, goTo, view, watch } from "./view.js";
import { showWaits } from "./waits.js";

function wireTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (["light", "dark"].includes(view.theme) ? view.theme === "dark" : system.matches);
  const apply = () => (document.documentElement.dataset.theme = isDark() ? "dark" : "light");
  system.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => change({ theme: isDark() ? "light" : "dark" }));
  watch(["theme"], apply);
}

function wireSearch() {
  const field = byId("search");
  field.addEventListener("input", () => change({ search: field.value || null }, "typing"));
  watch(["search"], () => {
    if (field.value !== (view.search ?? "")) field.value = view.search ?? "";
    byId("matches").textContent = matches() ? `${matches().regions.size} of ${data.regions.length} regions` : "";
  });
  addEventListener("keydown", (event) => event.target !== field && actOnKey(event, { "/": () => field.focus() }));
}

function linkTo({ id, dataset }) {
  const click = (event) => {
    event.preventDefault();
    goTo(id);
  };
  return make("a", { href: `#at=${id}`, click }, dataset.name);
}

const hasRows = data.paths.length > 0;
const parts = [
  ["summary", true, showSummary],
  ["details", hasRows, showDetails],
  ["flame", hasRows, showFlame],
  ["tables", hasRows, showTable],
  ["heat", hasRows && data.heat.length > 0, showHeat],
  ["roofline", data.roofline, showRoofline],
  ["timeline", data.timeline, showTimeline],
  ["waits", data.timeline?.waits?.causes.length > 0, showWaits],
  ["calls", data.timeline?.tables, showCalls],
  ["matrix", data.timeline?.matrix, showMatrix],
].filter(([, isThere]) => isThere);

wireTheme();
wireSearch();
listenForTips();
// First all of them, so that each finds its final width.
parts.forEach(([id]) => (byId(id).hidden = false));
parts.forEach(([, , show]) => show());
watch(Object.keys(view), refreshTip);
const sections = [...document.querySelectorAll("section:not([hidden])")];
byId("sections").append(...sections.map(linkTo));
// The header wraps in a narrow window, and whatever is scrolled to must stay clear of it.
const header = document.querySelector("header");
const measureHeader = () => document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);
measureHeader();
addEventListener("resize", measureHeader);
sections.find(({ id }) => id === view.at)?.scrollIntoView();
