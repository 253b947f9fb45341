// Opening a page, reading it, and asking the command what it should show.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "../browser.js";

const browser = await launch();
after(() => browser.close());

/** Notes each text that is painted on a canvas, with its colour and the colour under it. */
function watchCanvases() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const { a, d } = this.getTransform();
    window.painted?.push({ text, x, y, ink: this.fillStyle, paper: [...this.getImageData(a * (x + 2), d * (y - 4), 1, 1).data] });
    fillText.call(this, text, x, y);
  };
}

/** A new tab takes as long as a short test, so tests with the same options take turns in one. */
const tabs = new Map();

async function newTab(options) {
  const [page, complaints] = [await browser.newPage({ colorScheme: "light", ...options }), []];
  // Only the tests read a canvas back.
  page.on("console", (message) => message.text().includes("willReadFrequently") || complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  page.on("request", (request) => (request.isNavigationRequest() && request.url().startsWith("file:")) || complaints.push(request.url()));
  await page.addInitScript(watchCanvases);
  return { page, complaints };
}

/** A test that also fails on any console message, dialog or request. `options` are those of a browser's page. */
export function onPage(name, title, use, { width = 1280, height = 900, ...options } = {}) {
  test(title, async () => {
    const key = JSON.stringify(options);
    const { page, complaints } = tabs.get(key) ?? tabs.set(key, await newTab(options)).get(key);
    await page.setViewportSize({ width, height });
    await page.mouse.move(0, 0);
    // With a query of its own, it loads afresh even after another test of the same file.
    await page.goto(`${pathToFileURL(`${name}.html`)}?${encodeURIComponent(title)}`);
    assert.deepEqual(complaints.splice(0), []);
    await use(page);
    assert.deepEqual(complaints.splice(0), []);
  });
}

/** The output of `hpc-timer`. A string is split into words, and an array is passed on as it is. */
export const command = (...parts) => execFileSync("hpc-timer", parts.flatMap((it) => (Array.isArray(it) ? it : it.split(" "))), { encoding: "utf8", maxBuffer: 1e8, stdio: "pipe" });

/** The rows of one table of a text report, each as its cells. */
export function textTable(text, title) {
  const table = text.split("\n\n").find((it) => it.startsWith(title));
  return table.trimEnd().split("\n").slice(1).map((line) => line.replace(/^[│├└─ ]+/, "").split(/ {2,}/));
}

/** Goes to an address within the page, and waits until the page has followed. */
export const visit = (page, fields) => page.evaluate((hash) => new Promise((done) => {
  addEventListener("hashchange", () => done(), { once: true });
  location.hash = hash;
}), `${new URLSearchParams(fields)}`);

export const back = (page) => page.evaluate(() => new Promise((done) => {
  addEventListener("popstate", () => done(), { once: true });
  history.back();
}));

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const sortBy = (page, title) => page.locator(`#grid-head [data-title="${title}"] button`).click();
export const cellsOf = (rows) => rows.map((row) => [...row.children].filter((it) => !it.matches("#grid .meter")).map((it) => it.textContent.replace(/^[▾▸]/, "")));
export const gridRows = (page) => page.locator("#grid-rows > div").evaluateAll(cellsOf);
export const frame = (page, name) => page.locator(".frame").and(page.getByLabel(new RegExp(`^${name}( \\(.*\\))?$`)));
export const plainText = async (page, selector) => (await page.innerText(selector)).replaceAll("\u00a0", " ");

/** The table's rows in view, each as its cells by their titles. */
export async function titledRows(page) {
  const titles = await page.locator("#grid-head [data-title]").evaluateAll((all) => all.map((it) => it.dataset.title));
  return (await gridRows(page)).map((row) => Object.fromEntries(titles.map((title, at) => [title, row[at]])));
}

/** Selects the call path that a search such as `cg › set up` ends with. */
export async function selectPath(page, chain) {
  await page.fill("#search", chain);
  await page.locator("#grid-rows > div").last().click();
  await page.fill("#search", "");
}

/** The nanoseconds of a text such as `1.50 ms`. */
export function nanosecondsOf(text) {
  const [number, unit] = text.split(/\s/);
  return Number(number) * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
}

export function assertNear(found, expected, slack) {
  assert.ok(Math.abs(found - expected) <= slack, `${found} is not within ${slack} of ${expected}`);
}

/** Whether the element is whole in the window, and not under the header or anything else. */
export const isInSight = (locator) => locator.evaluate((element) => {
  const { left, top, bottom } = element.getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 2, y)));
});
