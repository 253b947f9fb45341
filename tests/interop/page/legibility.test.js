// Every text can be read, in narrow windows and in both themes.
import assert from "node:assert/strict";
import { canvasTexts } from "./canvas.js";
import { onPage, press, visit } from "./support.js";

/** Runs in the page. It lists the texts that are too faint or too small; `painted` are those of the canvas. */
function illegibleTexts(painted) {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  /** The luminance of these colours, laid one over another. */
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(pen, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const linear = [...pen.getImageData(0, 0, 1, 1).data].map((it) => (it <= 10 ? it / 3294 : ((it / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  };
  const backgrounds = (element) => (element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : ["white"]);
  const texts = painted.map(({ text, ink, paper: [r, g, b, a] }) => ({ text, ink, size: 11, under: [...backgrounds(document.getElementById("tracks")), `rgb(${r} ${g} ${b} / ${a / 255})`] }));
  for (const element of document.querySelectorAll("body *:not(title, style, option)")) {
    const text = [...element.childNodes].filter((it) => it instanceof Text).map((it) => it.data.trim()).join("");
    if (!text || !element.checkVisibility()) continue;
    const [style, isDrawn] = [getComputedStyle(element), element instanceof SVGElement];
    const stripes = element.matches(".workers") ? [style.getPropertyValue("--stripe")] : [];
    const badge = isDrawn && element.matches(".number") ? [getComputedStyle(element.previousElementSibling).fill] : [];
    const size = parseFloat(style.fontSize) * (isDrawn ? element.ownerSVGElement.getScreenCTM().a : 1);
    for (const top of [[], stripes]) texts.push({ text, size, ink: isDrawn ? style.fill : style.color, under: [...backgrounds(element), ...badge, ...top] });
  }
  const contrast = ({ ink, under }) => [luminance([...under, ink]), luminance(under)].sort((a, b) => b - a).reduce((a, b) => (a + 0.05) / (b + 0.05));
  const faults = texts.filter((it) => contrast(it) < 4.5 || it.size < 10.5).map((it) => `${it.text}: ${contrast(it).toFixed(2)}, ${it.size} px`);
  return texts.length < 100 ? [`only ${texts.length} texts`] : [...new Set(faults)];
}

/** Runs in the page. It lists what is cut off, or out of view to the side. */
function cutOff() {
  const scrolling = [...document.querySelectorAll("html, #grid, #details, .shaded, .shaded .heading, .shaded .cell, #grid .number, #top .number")];
  return scrolling.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => `${it.id || it.className}: ${it.textContent.slice(0, 30)}`);
}

const VIEWS = { kernels: [{ search: "spmv" }], changes: [{ table: "flat" }], sampled: [], ranks: [{ heat: "thread", rows: "thread", search: "sweep" }] };

for (const [name, others] of Object.entries(VIEWS)) {
  for (const width of [1024, 1280]) {
    onPage(name, `${name} is legible at ${width} px, in both themes`, async (page) => {
      for (const fields of [{}, ...others].flatMap((it) => ["light", "dark"].map((theme) => ({ ...it, theme })))) {
        await visit(page, fields);
        assert.deepEqual(await page.evaluate(illegibleTexts, await canvasTexts(page)), [], JSON.stringify(fields));
        assert.deepEqual(await page.evaluate(cutOff), [], JSON.stringify(fields));
      }
    }, { width });
  }
}

onPage("kernels", "where the columns are too many, the names stay beside their figures", async (page) => {
  await press(page, "Counters, total");
  const nameLeft = async () => (await page.locator("#grid-rows .name").first().boundingBox()).x;
  const before = await nameLeft();
  assert.ok((await page.locator("#grid").evaluate((it) => Object.assign(it, { scrollLeft: 999 }).scrollLeft)) > 0);
  assert.equal(await nameLeft(), before);
}, { width: 600 });
