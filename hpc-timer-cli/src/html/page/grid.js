// A grid of shaded cells, which the heat map, the table of calls and the matrix of messages all are.
import { actOnKey, clamp, make, refill, widestOf } from "./dom.js";
import { tipped } from "./tip.js";

/**
 * @typedef {object} Grid
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {([number, string]|null)[][]} cells Each has its shade, from 0 to 100, and its text.
 * @property {[string, string[]]} [totals] The name and the texts of a last column, which goes on beside `footers`.
 * @property {[string, string[]][]} [footers] The name and the texts of each row below the cells.
 */

const FONT = "12px";
const [LONGEST_NAME, WIDEST_CELL, LINE_HEIGHT] = [190, 130, 14];

/** Headings lie down if they fit, on several lines if need be, and stand upright otherwise. */
function headings(columns, width) {
  const breaking = (joint) => (name) => name.replace(/^(rank \d+) (?=\D)(?!to )/, "$1\n").replace(" to ", joint);
  const broken = [" to\n", "\nto\n"].map(breaking).find((it) => widestOf(columns.flatMap((name) => it(name).split("\n")), FONT) + 2 <= width);
  const fits = broken !== undefined;
  const step = fits ? 1 : Math.ceil(LINE_HEIGHT / (width + 1));
  const heading = (name, at) => make(fits ? "span.heading" : "span.heading.upright", {}, at % step === 0 && make("span", {}, fits ? broken(name) : name));
  return columns.map((name, at) => tipped(heading(name, at), name));
}

/** One cell is in the order of Tab, and the arrows move from there. */
function onGridKey(event) {
  const [row, column] = event.target.dataset.key.split(",").map(Number);
  const go = (down, right) => {
    const next = event.target.parentElement.querySelector(`[data-key="${row + down},${column + right}"]`);
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
  actOnKey(event, { ArrowUp: () => go(-1, 0), ArrowDown: () => go(1, 0), ArrowLeft: () => go(0, -1), ArrowRight: () => go(0, 1) });
}

/**
 * @param {HTMLElement} holder
 * @param {Grid} grid
 * @param {{empty: string, chosen?: number[], choose: (row: number, column: number) => void}} use
 *   `empty` describes a cell with no figure, and `chosen` is the row and the column of the one to outline.
 */
export function drawGrid(holder, { rows, columns, cells, totals, footers = [] }, { empty, chosen, choose }) {
  const nameWidth = Math.min(widestOf([...rows, ...footers.map(([name]) => name)], FONT) + 10, LONGEST_NAME);
  const totalWidth = totals ? widestOf(totals.flat(), FONT) + 12 : 0;
  const width = clamp(Math.floor((holder.clientWidth - nameWidth - totalWidth - 2) / columns.length) - 1, 3, WIDEST_CELL);
  const texts = [...cells.flat().map((cell) => cell?.[1] ?? ""), ...footers.flatMap(([, all]) => all)];
  const hasRoom = widestOf(texts, FONT) + 2 <= width;

  const cell = (figure, row, column) => {
    const isChosen = chosen?.[0] === row && chosen[1] === column;
    const text = `${rows[row]}\n${columns[column]}: ${figure?.[1] ?? empty}`;
    const options = {
      type: "button",
      "data-key": `${row},${column}`,
      "aria-label": text,
      "aria-pressed": isChosen,
      tabindex: row + column === 0 ? 0 : -1,
      style: { backgroundColor: figure && `color-mix(in srgb, var(--heat) ${8 + 0.54 * figure[0]}%, var(--panel))` },
      click: () => figure && choose(row, column),
      keydown: onGridKey,
    };
    return tipped(make("button.cell", options, hasRoom && figure?.[1]), text);
  };
  const name = (text) => tipped(make("span.name", {}, text), text);
  const total = (at) => totals && make("span.number", {}, totals[1][at]);
  const footer = ([title, all], at) => [name(title), ...all.map((text, column) => tipped(make("span.cell", {}, hasRoom && text), text && `${title}\n${columns[column]}: ${text}`)), total(rows.length + at)];
  holder.style.gridTemplateColumns = `${nameWidth}px repeat(${columns.length}, ${width}px) ${totals ? `${totalWidth}px` : ""}`;
  refill(holder, [
    make("span"),
    ...headings(columns, width),
    totals && make("span.heading.number", {}, totals[0]),
    ...cells.flatMap((line, row) => [name(rows[row]), ...line.map((figure, column) => cell(figure, row, column)), total(row)]),
    ...footers.flatMap(footer),
  ]);
}
