// Finds events by name, function or place, dims the rest, and steps through the matches in time.
/** @import {Label} from "./slices.js" */
/** @import {Event, Row, Trace} from "./trace.js" */
/** @import {View} from "./view.js" */
import { fill, part, typedPart } from "./dom.js";
import { spanOf } from "./trace.js";
import { plural } from "./words.js";

const VISIBLE_PIXELS = 6; // a narrower match is zoomed to

/** For each label, whether it passes. @param {Trace} trace @param {(label: Label) => boolean} test */
export const labelsWhere = (trace, test) =>
  new Uint8Array(trace.labels.map((label) => Number(test(label))));

/**
 * The next match after an event or a time, or the last before it. Events of one time go by row.
 * @param {Iterable<Row>} rows @param {Uint8Array} matches @param {Event | number} from @param {1 | -1} way
 */
export function nextMatch(rows, matches, from, way) {
  const own = typeof from === "number" ? null : from;
  const time = typeof from === "number" ? from : from.row.slices.start[from.index];
  /** @type {Event | null} */
  let best = null;
  let bestTime = way * Infinity;
  for (const row of rows) {
    if (row.kind === "path" || row.kind === "messages") continue;
    const { start, label, length } = row.slices;
    const isEarlierRow = own !== null && row.id < own.row.id;
    let index =
      row === own?.row
        ? own.index + way
        : row.slices.after(isEarlierRow ? time : time - 1) - Number(way < 0);
    while (index >= 0 && index < length && !matches[label[index]]) index += way;
    if (way > 0 ? start[index] < bestTime : start[index] >= bestTime)
      [best, bestTime] = [{ row, index }, start[index]];
  }
  return best;
}

export class Search {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.input = typedPart("search", HTMLInputElement);
    this.input.addEventListener("input", () => this.update());
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      this.set("");
      view.scroller.focus();
    });
  }

  /** @param {string} words */
  set(words) {
    this.input.value = words;
    this.update();
  }

  update() {
    const { view } = this;
    const wanted = this.input.value.trim().toLowerCase();
    const isPlace = /:\d+$/.test(wanted);
    const has = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
    const matchesLabel = (/** @type {Label} */ label) =>
      has(label.name) ||
      has(label.function) ||
      (label.detail.includes("\n") && has(label.detail.slice(label.detail.indexOf("\n")))) ||
      (isPlace
        ? `${label.file}:${label.line}`.toLowerCase().endsWith(wanted)
        : has(label.file.slice(label.file.lastIndexOf("/") + 1)));
    view.matches = wanted ? labelsWhere(view.trace, matchesLabel) : null;
    fill(part("matches"), view.matches && this.countMatches(view.matches));
    view.changed();
  }

  /** All events of a bundle count under its main name. @param {Uint8Array} matches */
  countMatches(matches) {
    let found = 0;
    for (const row of this.view.trace.processes.flatMap((process) => process.rows)) {
      const { label, count, length } = row.slices;
      for (let i = 0; i < length; i++) if (matches[label[i]]) found += count[i] || 1;
    }
    const isRough = this.view.trace.data.bundled > 0;
    if (!found) return isRough ? "no match, unless aggregated" : "no match";
    return (isRough ? "about " : "") + plural(found, "match", "matches");
  }

  /** @param {1 | -1} way */
  step(way) {
    const { view } = this;
    const { matches, selected, trace } = view;
    if (!matches) return;
    const edge = way > 0 ? view.start : view.end;
    const from = selected && matches[selected.row.slices.label[selected.index]] ? selected : edge;
    const event =
      nextMatch(trace.rows.values(), matches, from, way) ??
      nextMatch(trace.rows.values(), matches, way > 0 ? 0 : Infinity, way);
    if (!event) return;
    const [start, end] = spanOf(event);
    view.reveal(event.row);
    view.visit(event);
    if ((end - start) * view.pixelsPerNs < VISIBLE_PIXELS)
      view.frame(start - 4 * (end - start), end + 4 * (end - start));
  }
}
