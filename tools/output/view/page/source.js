// Shows a place in the user's code.
/** @import {Place} from "./types.js" */
import { el } from "./dom.js";
import { placeWords } from "./words.js";

const CALLERS_SHOWN = 3;

/** @param {Place} place @param {Place[]} [callers] */
export function placeLine(place, callers = []) {
  const named = callers.slice(0, CALLERS_SHOWN).map(placeWords).join(", ");
  const parts = [
    place.file ? `${place.file}:${place.line}` : place.source,
    place.function && `in ${place.function}`,
    named && `called from ${named}`,
  ].filter(Boolean);
  return parts.length ? el("p", "muted", parts.join(", ")) : null;
}

/** @param {Place} place @param {{line: number, source: string} | null} [until] where a stretch ends */
export function sourceLines(place, until = null) {
  if (!place.file || !place.source) return null;
  const lines = [[String(place.line), place.source]];
  if (until) lines.push(["⋮", ""], [String(until.line), until.source]);
  const cells = lines.flatMap(([line, text]) => [el("span", "number", line), el("span", "", text)]);
  return el("div", "source", ...cells);
}
