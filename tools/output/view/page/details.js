// Puts one event into words, for the tooltip and for the panel under the timeline.
/** @import {Event, Row, Trace} from "./trace.js" */
/** @import {View} from "./view.js" */
import { el, fill, part } from "./dom.js";
import { swatch } from "./palette.js";
import { placeLine, sourceLines } from "./source.js";
import {
  byteWords,
  joined,
  momentWords,
  placeWords,
  plural,
  rateWords,
  timeWords,
} from "./words.js";

/** @param {Row | undefined} row */
function rowWords(row) {
  if (!row) return "a rank that is not shown";
  return joined([row.process?.title, row.title || (row.kind === "ranges" ? "NVTX" : "OpenACC")]);
}

/** @param {Trace} trace @param {Event} event */
function titleOf(trace, event) {
  const { row, index } = event;
  const { name } = trace.labelOf(event);
  const count = row.slices.count[index];
  if (row.kind === "messages") {
    const [from, to] = [row.slices.from, row.slices.to].map(
      (ids) => trace.rows.get(ids[index])?.process?.title,
    );
    return `Message from ${from} to ${to}`;
  }
  if (count)
    return `${plural(count, row.kind === "idle" ? "gap" : "event")}, aggregated; mostly ${name}`;
  if (row.kind === "idle") return `GPU idle: ${name}`;
  return row.kind === "path" ? `Critical path: ${name}` : name;
}

/** @param {Event} event */
function measuresOf({ row, index }) {
  const { slices } = row;
  const ns = slices.end[index] - slices.start[index];
  const [bytes, count] = [slices.bytes[index], slices.count[index]];
  if (row.kind === "messages") {
    const size = count
      ? `${plural(count, "message")} of ${byteWords(bytes)} in all, aggregated`
      : byteWords(bytes);
    return `${size}, ${timeWords(ns)} from the send to the end of the receive`;
  }
  const busy = count ? slices.busy[index] : ns;
  const rate = busy && row.kind === "stream" ? ` at ${rateWords((1e9 * bytes) / busy)}` : "";
  return joined([
    count ? `${timeWords(busy)} within ${timeWords(ns)}` : ns ? timeWords(ns) : "an instant",
    bytes && byteWords(bytes) + rate,
    slices.from[index] && `started ${timeWords(slices.lead[index])} after its call`,
  ]);
}

/** @param {Trace} trace @param {Event} event */
export const tooltipOf = (trace, event) =>
  [titleOf(trace, event), measuresOf(event), placeWords(trace.labelOf(event))].filter(Boolean);

/** @param {View} view */
export function showDetails({ trace, selected, cursor }) {
  if (!selected) {
    const hint =
      "Click an event, or reach it with the arrow keys, to see its time and its source line.";
    const heading = cursor?.isHeading && `${cursor.title}: Enter folds and unfolds it. `;
    const place = heading || (cursor && `${rowWords(cursor.rows[0])}. `);
    fill(part("details"), el("p", "muted", place, hint));
    return;
  }
  const { row, index } = selected;
  const label = trace.labelOf(selected);
  const ownRow = row.kind === "path" ? trace.rows.get(row.slices.to[index]) : row;
  const where = row.kind === "messages" ? "Sent" : rowWords(ownRow);
  const when = momentWords(row.slices.start[index], 100);
  const [note, ...fullName] = label.detail.split("\n");
  const colour = swatch(label.hue, row.kind === "idle" ? "swatch striped" : "swatch");
  const lines = [
    el("p", "", colour, el("b", "", titleOf(trace, selected))),
    el("p", "", measuresOf(selected)),
    el("p", "muted", `${where}, at ${when}${note && `; ${note}`}`),
    fullName.length > 0 && el("code", "", fullName.join("\n")),
  ];
  const place = el("div", "", placeLine(label), sourceLines(label));
  fill(part("details"), el("div", "", ...lines), place);
}
