// The breakdowns of idle time: why the GPUs stand still, and what the ranks wait for.
/** @import {Place, Report} from "./types.js" */
import { card, el, part } from "./dom.js";
import { HUES, swatch } from "./palette.js";
import { entriesOf } from "./tables.js";
import { placeWords, shareWords, timeWords } from "./words.js";

const RANKS_SHOWN = 10;

/** @param {number} hue @param {number} share of the track @param {string} classes */
function barOf(hue, share, classes) {
  const bar = swatch(hue, classes);
  bar.style.width = `${100 * share}%`;
  return bar;
}

/** @param {Report} report @param {(cause: string) => void} findCause */
export function idleCard(report, findCause) {
  /** @type {{cause: string, idle_ns: number, share: number | null}[]} */
  const causes = entriesOf(report, "causes");
  /** @type {(Place & {cause: string})[]} */
  const lines = entriesOf(report, "lines");
  if (!causes.length) return null;
  const rows = causes.map(({ cause, idle_ns: ns, share }) => {
    const line = lines.find((one) => one.cause === cause);
    const inFunction = line?.function ? `, in ${line.function}` : "";
    const place = line?.file && el("small", "", `most at ${placeWords(line)}${inFunction}`);
    const row = el(
      "button",
      "",
      el("span", "", cause, place),
      el("span", "track", barOf(report.cause_hues[cause], ns / causes[0].idle_ns, "striped")),
      el("span", "amount", `${timeWords(ns)}, ${shareWords(share ?? 0)}`),
    );
    row.addEventListener("click", () => findCause(cause));
    return row;
  });
  const { sharedGpuCause, unseenCause } = part("charts").dataset;
  const share = causes
    .filter(({ cause }) => cause !== unseenCause)
    .reduce((sum, cause) => sum + (cause.share ?? 0), 0);
  const lent = causes.find(({ cause }) => cause === sharedGpuCause)?.share ?? 0;
  const others = lent ? `, and work for other ranks in ${shareWords(lent)}` : "";
  const lead = `The GPUs are idle in ${shareWords(share - lent)} of steady state${others}. Click a cause to see its gaps.`;
  return card("idle", "Idle time by cause", lead, el("div", "bars", ...rows));
}

const WAITS = /** @type {const} */ ([
  ["late_sender_ns", "for a sender", "mpi"],
  ["late_receiver_ns", "for a receiver", "host"],
  ["collective_ns", "in a collective", "kernel"],
]);

/** @param {Report} report */
export function waitingCard(report) {
  /** @type {Record<string, number>[]} */
  const entries = entriesOf(report, "waiting");
  const ranks = entries
    .map((entry) => ({ entry, ns: WAITS.reduce((sum, [key]) => sum + entry[key], 0) }))
    .sort((a, b) => b.ns - a.ns)
    .slice(0, RANKS_SHOWN);
  if (!ranks[0]?.ns) return null;
  const hueOf = (/** @type {string} */ key) => HUES.findIndex((hue) => hue.key === key);
  const rows = ranks.map(({ entry, ns }) => {
    const bars = WAITS.map(
      ([key, , hue]) => entry[key] > 0 && barOf(hueOf(hue), entry[key] / ranks[0].ns, ""),
    );
    const [name, track] = [el("span", "", `rank ${entry.rank}`), el("span", "track", ...bars)];
    return el("div", "", name, track, el("span", "amount", timeWords(ns)));
  });
  const lead =
    `In steady state${entries.length > ranks.length ? `, for ${ranks.length} of the ranks` : ""}. ` +
    `Rank ${entries[0].rank} keeps the others waiting the longest, for ${timeWords(entries[0].caused_ns)} in all.`;
  const items = WAITS.map(([, name, hue]) => el("li", "", swatch(hueOf(hue)), name));
  const key = el("ul", "key", ...items);
  return card("waiting", "Waiting for other ranks", lead, el("div", "bars ranks", ...rows), key);
}
