// Prints, as JSON, what the DevTools engine and speedscope make of a trace-event file.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";
import { launch } from "./browser.js";

const file = resolve(process.argv[2]);

async function inDevTools() {
  const { data } = (await analyzeTrace(file)).parsedTrace;
  const [calls, callers, threads] = [{}, {}, []];
  const visit = ({ entry, parent, children }) => {
    if (entry.ph === "X") {
      calls[entry.name] = (calls[entry.name] ?? 0) + 1;
      (callers[entry.name] ??= {})[parent?.entry.name] = true;
    }
    children.forEach(visit);
  };
  for (const [pid, process] of data.Renderer.processes) {
    for (const thread of process.threads.values()) {
      threads.push(`${data.Meta.processNames.get(pid).args.name}: ${thread.name}`);
      thread.tree.roots.forEach(visit);
    }
  }
  return { calls, callers, threads, flows: data.Flows.flows.length };
}

/** The text of its table of frames. It warns of any event that does not nest. */
async function inSpeedscope() {
  const browser = await launch();
  const page = await browser.newPage();
  const complaints = [];
  page.on("console", (message) => /Tried to|Warning|discard/.test(message.text()) && complaints.push(message.text()));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  await page.goto(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url).href);
  await page.setInputFiles("input[type=file]", { name: "trace.json", mimeType: "application/json", buffer: readFileSync(file) });
  await page.getByText("Sandwich").click();
  await page.getByText("Symbol Name").waitFor();
  await page.waitForFunction(() => /\d%\)/.test(document.body.innerText));
  const text = await page.innerText("body");
  await browser.close();
  if (complaints.length > 0) throw new Error(complaints.join("\n"));
  return text;
}

console.log(JSON.stringify({ ...(await inDevTools()), speedscope: await inSpeedscope() }));
