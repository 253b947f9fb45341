// For the command's benchmark: how long a page takes to open, and to answer.
import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

for (const [what, act] of [
  ["usable", () => page.goto(pathToFileURL(process.argv[2]).href).then(() => page.waitForSelector("#details h2"))],
  ["a search", () => page.fill("#search", "step 1")],
  ["the flat table", () => page.getByRole("button", { name: "Flat" }).click()],
  ["a sort by name", () => page.click('#grid-head [data-key="name"]')],
]) {
  const start = performance.now();
  await act();
  await painted();
  console.log(`  ${what} in ${((performance.now() - start) / 1000).toFixed(2)} s`);
}
await browser.close();
