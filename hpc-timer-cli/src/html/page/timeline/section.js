// The timeline's section: its canvas, and the texts and buttons around it.
import { data } from "../data.js";
import { byId, clamp, make, showNotes, watchWidth } from "../dom.js";
import { refreshTip, tipped } from "../tip.js";
import { view, watch } from "../view.js";
import { listenToKeys } from "./keys.js";
import { marked } from "./marked.js";
import { paint } from "./paint.js";
import { listenToPointers } from "./pointer.js";
import { scene, thingAt } from "./scene.js";
import { describe, picked } from "./things.js";
import { timeText } from "./time.js";
import { AXIS_HEIGHT, LEVEL_HEIGHT, TRACK_GAP, WAIT_HEIGHT, criticalPath, messages, tracks, tracksHeight, waits } from "./tracks.js";

const PICKED_FIELDS = ["call", "mark", "message", "wait"];
/** The window's height that the header and the section's own bars take. */
const ROOM_AROUND = 230;

function messagesText({ lines, messagesInView, longestWait }) {
  const count = `${messagesInView.toLocaleString("en")} message${messagesInView === 1 ? "" : "s"} in view`;
  if (lines.length === messagesInView) return `${count}.`;
  return `${count}; drawn are ${longestWait > 0 ? `the ${lines.length} with the longest waits` : `${lines.length} of them`}. Zoom in for all.`;
}

function drawCanvas() {
  const height = Math.min(AXIS_HEIGHT + tracksHeight, Math.max(innerHeight - ROOM_AROUND, 200));
  byId("tracks-canvas").style.height = byId("tracks").style.height = `${height}px`;
  byId("tracks-height").style.height = `${AXIS_HEIGHT + tracksHeight - height}px`;
  const now = scene();
  paint(now);
  byId("timeline-range").textContent = `${timeText(now.to - now.from)} in view`;
  byId("timeline-messages").textContent = messages.length > 0 ? messagesText(now) : "";
  refreshTip();
}

function drawPicked() {
  const [title, ...figures] = picked() ? describe(picked()) : [];
  const hint = make("span.faint", {}, `Click a call${messages.length > 0 ? ", a message or a wait" : ""}, or pick one with the keys ↑ and ↓.`);
  byId("picked").replaceChildren(...(title ? [make("strong", {}, title), ` · ${figures.join(" · ")}`] : [hint]));
  byId("marked").textContent = marked() ? `Marked: ${marked().text}.` : "";
  byId("picked-zoom").disabled = !picked();
  byId("picked-clear").disabled = !picked() && !marked();
}

function scrollToPicked() {
  const [holder, thing] = [byId("tracks"), picked()];
  if (!thing) return;
  const { top, bottom } = tracks[thing.track];
  const y = thing.kind === "wait" ? bottom - LEVEL_HEIGHT : top + (thing.depth ?? 0) * LEVEL_HEIGHT;
  holder.scrollTop = clamp(holder.scrollTop, AXIS_HEIGHT + y + LEVEL_HEIGHT + WAIT_HEIGHT - holder.clientHeight, y - TRACK_GAP);
}

export function showTimeline() {
  // Without causes, the waits have no section of their own for their notes.
  const ofWaits = data.timeline.waits?.causes.length === 0 ? data.timeline.waits.notes : [];
  showNotes(byId("timeline-notes"), [...data.timeline.notes, ...ofWaits]);
  byId("timeline-critical").hidden = criticalPath.length === 0;
  byId("timeline-waits").hidden = waits.length === 0;
  tipped(byId("tracks-canvas"), (point) => [thingAt(point)].filter(Boolean).flatMap(describe).join("\n"));
  listenToPointers();
  listenToKeys();
  byId("tracks").addEventListener("scroll", drawCanvas);
  addEventListener("resize", drawCanvas);
  watchWidth(byId("tracks"), drawCanvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCanvas);
  watch(["critical"], () => byId("timeline-critical").setAttribute("aria-pressed", view.critical !== 0));
  watch([...PICKED_FIELDS, "cell", "pair", "cause"], drawPicked);
  watch([...PICKED_FIELDS, "cell", "pair", "cause", "from", "to", "critical", "region", "path", "search", "theme"], drawCanvas);
  watch(PICKED_FIELDS, scrollToPicked);
}
