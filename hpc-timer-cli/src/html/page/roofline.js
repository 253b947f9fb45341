// The roofline. Its plot comes drawn. Its key is made here, so that it stays legible when the plot shrinks.
import { data, regions } from "./data.js";
import { byId, make, showNotes } from "./dom.js";
import { isMatch, select, selectedRegion } from "./selection.js";
import { watch } from "./view.js";

export function showRoofline() {
  const { key, notes } = data.roofline;
  showNotes(byId("roofline-notes"), notes);
  const line = ({ region, number, label, share, bound }) =>
    make(
      "button.plain.point",
      { type: "button", "data-region": region, title: label },
      make(number ? `span.badge.${bound}` : "span.badge", {}, number && `${number}`),
      make("span.name", {}, label),
      make("span.number.faint", {}, share),
    );
  byId("roofline-key").append(...key.map(line));
  const points = [...document.querySelectorAll("#roofline .point")].map((element) => [element, regions.get(Number(element.dataset.region))]);
  points.forEach(([element, region]) => element.addEventListener("click", () => region && select(region)));
  watch(["region", "path", "search"], () => {
    for (const [element, region] of points) {
      element.classList.toggle("selected", selectedRegion() === region);
      element.classList.toggle("dimmed", Boolean(region) && !isMatch(region));
    }
  });
}
