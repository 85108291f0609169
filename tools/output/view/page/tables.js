// The analyses' tables, as `gaps`, `transfers`, `mpi` and `coalescing` print them.
/** @import {Cell, Report, Table} from "./types.js" */
import { el, part } from "./dom.js";
import {
  byteWords,
  countWords,
  placeWords,
  rateWords,
  ratioWords,
  shareWords,
  timeWords,
} from "./words.js";

/** @type {Record<string, (value: number) => string>} */
const UNIT_WORDS = {
  count: countWords,
  ns: timeWords,
  bytes: byteWords,
  rate: rateWords,
  share: shareWords,
  ratio: ratioWords,
};

/**
 * The rows of a table, with their cells by key. There are none if the report lacks it.
 * @template Entry
 * @param {Report} report @param {string} key @returns {Entry[]}
 */
export function entriesOf(report, key) {
  const table = report.tables.find((one) => one.key === key);
  const entries = table?.rows.map((row) =>
    Object.fromEntries(table.columns.map((column, at) => [column.key, row[at]])),
  );
  return /** @type {Entry[]} */ (entries ?? []);
}

/** @param {Cell[]} row @param {number} at @param {string} unit */
function cellWords(row, at, unit) {
  const cell = row[at];
  if (unit === "place")
    return cell
      ? placeWords({ file: String(cell), line: Number(row[at + 1]) })
      : String(row[at + 2] ?? "");
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  return typeof cell === "number" && unit in UNIT_WORDS
    ? UNIT_WORDS[unit](cell)
    : String(cell ?? "");
}

/** @param {Table} table */
function gridOf({ columns, rows }) {
  const headings = columns.map(({ heading, unit }) => heading !== null && el("th", unit, heading));
  const cellsOf = (/** @type {Cell[]} */ row) =>
    columns.map(
      ({ heading, unit }, at) => heading !== null && el("td", unit, cellWords(row, at, unit)),
    );
  const lines = [headings, ...rows.map(cellsOf)].map((cells) => el("tr", "", ...cells));
  return el("table", "", ...lines);
}

/** @param {Report} report */
export function showTables({ tables }) {
  part("tables").hidden = !tables.length;
  for (const table of tables) {
    const cut =
      table.rows.length < table.total &&
      ` (the first ${table.rows.length} of ${countWords(table.total)} rows)`;
    const details = el("details", "", el("summary", "", table.title, cut));
    details.addEventListener("toggle", () => details.append(gridOf(table)), { once: true });
    part("tables").append(details);
  }
}
