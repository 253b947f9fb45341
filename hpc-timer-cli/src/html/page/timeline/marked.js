// The set of things that another section has marked on the timeline: the calls of a table's cell, the
// messages between two ranks, or the waits that have one cause.
import { data, regions } from "../data.js";
import { view } from "../view.js";
import { NOTHING_PICKED, causeText, picking } from "./things.js";
import { looking } from "./time.js";
import { messages, tracks, waits } from "./tracks.js";

export const NOTHING_MARKED = { cell: null, pair: null, cause: null };

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function ofCell([subject, rowKind, across, row, column]) {
  const { subjects = [], rowKinds = [] } = data.timeline.tables ?? {};
  const quantity = subjects[subject]?.quantities[across];
  const table = quantity?.tables[rowKind];
  if (!table?.rows.includes(row) || quantity.columns[column] === undefined) return null;
  const { calls, drawnAs, region } = subjects[subject];
  // After its place on the timeline, a call has its row for each kind of rows, and then its columns.
  const inCell = calls.filter((call) => call[4 + rowKind] === row && call[4 + rowKinds.length + across] === column);
  const things = inCell.map(([track, depth, start, length]) => ({ kind: "call", track, depth, start, end: start + length, region: drawnAs, calls: 1 }));
  const all = table.statistics[0].cells[table.rows.indexOf(row)][column]?.[1] ?? "0";
  const count = things.length.toLocaleString("en") === all ? counted(things.length, "call") : `${things.length} of the ${all} calls`;
  const text = `${count} of ${regions.get(region).label}: ${rowKinds[rowKind].names[row]}, ${quantity.name} ${quantity.columns[column]}`;
  return { kind: "call", text, things: things.sort((a, b) => a.start - b.start) };
}

function ofPair([row, column]) {
  const { names = [], ranks } = data.timeline.matrix ?? {};
  if (!names[row] || !names[column]) return null;
  const isIn = ([first, last], track) => first <= tracks[track].rank && tracks[track].rank <= last;
  const things = messages.filter((it) => isIn(ranks[row], it.track) && isIn(ranks[column], it.receiver));
  return { kind: "message", text: `${counted(things.length, "message")} on the timeline from ${names[row]} to ${names[column]}`, things };
}

function ofCause(place) {
  const cause = data.timeline.waits?.causes[place];
  const things = waits.filter((wait) => wait.cause === place);
  return cause ? { kind: "wait", text: `${counted(things.length, "wait")} mostly due to ${causeText(place)}`, things, cause } : null;
}

const markedBy = ({ cell, pair, cause }) => (cell ? ofCell(cell) : pair ? ofPair(pair) : cause === null ? null : ofCause(cause));

const known = { key: null, marked: null };

/** @returns {{kind: string, text: string, things: object[], cause?: object}|null} The things are in order of their starts. */
export function marked() {
  const key = JSON.stringify([view.cell, view.pair, view.cause]);
  if (known.key !== key) Object.assign(known, { key, marked: markedBy(view) });
  return known.marked;
}

/**
 * @param {Partial<typeof NOTHING_MARKED>} choice
 * @returns {object} The change of the view that marks a set, shows all of it, and picks its longest thing.
 */
export function marking(choice) {
  const { things } = markedBy({ ...NOTHING_MARKED, ...choice });
  if (things.length === 0) return { ...NOTHING_MARKED, ...NOTHING_PICKED, ...choice };
  const weight = (thing) => thing.waited ?? thing.end - thing.start;
  const longest = things.reduce((best, it) => (weight(it) > weight(best) ? it : best));
  const [start, end] = [things[0].start, things.reduce((last, it) => Math.max(last, it.end), 0)];
  return { ...NOTHING_MARKED, ...choice, ...picking(longest), ...looking(start - (end - start) / 4, 1.5 * (end - start)) };
}
