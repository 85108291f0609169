// The timeline's card: joins its parts, and says what it leaves out.
/** @import {Example, Finding, PackedTimeline} from "./types.js" */
/** @import {Label} from "./slices.js" */
/** @import {Row, Trace} from "./trace.js" */
import { showDetails } from "./details.js";
import { el, fill, freshContext, part, prose, typedPart } from "./dom.js";
import { watchKeys } from "./keys.js";
import { Overview } from "./overview.js";
import { Painter } from "./paint.js";
import { HUES, readPalette, swatch } from "./palette.js";
import { watchPointer } from "./pointer.js";
import { labelsWhere, nextMatch, Search } from "./search.js";
import { spanOf } from "./trace.js";
import { View } from "./view.js";
import { countWords, momentWords, plural, shareWords, timeWords } from "./words.js";

/** @param {PackedTimeline} data */
function omissions(data) {
  return [
    data.bundled &&
      `Aggregated to keep this page small: ${shareWords(Math.min(data.bundled / data.total, 0.99))} of the ${countWords(data.total)} ` +
        `bars and arrows, each shorter than ${timeWords(data.grain_ns)}, are drawn as bundles. Their rows are marked ≈, and ` +
        "a dotted line runs over them. Events around each finding's example are exact, and findings and charts count all.",
    data.processes.length < data.process_count &&
      `Only ${countWords(data.processes.length)} of ${countWords(data.process_count)} processes have rows; \`--rank\` chooses others.`,
    data.folded_threads &&
      `${plural(data.folded_threads, "thread is", "threads are")} in rows named "other threads".`,
    data.folded_streams &&
      `${plural(data.folded_streams, "stream is", "streams are")} in rows named "other streams".`,
    data.deep_ranges &&
      `${plural(data.deep_ranges, "range is", "ranges are")} nested too deeply to be shown.`,
    data.unpaired &&
      `${plural(data.unpaired, "send or receive has", "sends or receives have")} no known partner, and so no arrow.`,
  ].flatMap((text) => (text ? [el("p", "", ...prose(text))] : []));
}

/** @param {Trace} trace */
function legendOf(trace) {
  const used = new Set(trace.hues);
  const rows = [...trace.rows.values()];
  return [
    ...HUES.map(
      ({ key, name }, hue) => used.has(hue) && key !== "range" && el("li", "", swatch(hue), name),
    ),
    rows.some((row) => row.kind === "idle") &&
      el("li", "", el("span", "swatch striped gap"), "GPU idle, by cause"),
    trace.path && el("li", "", el("span", "swatch path"), "critical path"),
    trace.processes.some((process) => process.windows) &&
      el("li", "", el("span", "swatch striped blank"), "not recorded"),
    trace.data.bundled > 0 && el("li", "", el("span", "swatch bundled"), "aggregated"),
  ];
}

/**
 * The event that covers most of an example. Events in the finding's own function are preferred.
 * @param {Trace} trace @param {Row} row @param {Example} example @param {Finding} finding
 */
function mainEventOf(trace, row, { start, end }, finding) {
  let best = null;
  let bestScore = 0;
  for (let [index, stop] = row.slices.between(start, end); index < stop; index++) {
    const overlap = Math.min(end, row.slices.end[index]) - Math.max(start, row.slices.start[index]);
    const isOwn =
      overlap > (end - start) / 20 && trace.labelOf({ row, index }).function === finding.function;
    const score = overlap + (isOwn ? end - start : 0);
    if (score > bestScore) [best, bestScore] = [{ row, index }, score];
  }
  return best;
}

export class Timeline {
  /** @type {unknown[]} what the panel of details shows */
  #detailed = [];

  /** @param {Trace} trace */
  constructor(trace) {
    this.canvas = typedPart("lanes", HTMLCanvasElement);
    this.palette = readPalette();
    const view = (this.view = new View(trace, () => this.paint()));
    this.overview = new Overview(view);
    this.search = new Search(view);
    watchPointer(view, this.canvas);
    watchKeys(view, this.search);

    part("zoom-whole").addEventListener("click", () => view.animateTo(trace.start, trace.end));
    part("zoom-steady").addEventListener("click", () => view.animateTo(...view.home));
    part("zoom-steady").hidden = !trace.steady;
    this.bindCheckbox("path", trace.path !== null);
    const hasStreams = [...trace.rows.values()].some((row) => row.kind === "stream");
    this.bindCheckbox("launches", hasStreams);
    this.bindCheckbox("messages", trace.messages.length > 0);
    fill(part("legend"), ...legendOf(trace));
    fill(part("aggregation"), ...omissions(trace.data));
    part("aggregation").hidden = !part("aggregation").hasChildNodes();

    view.unfold([], true);
    const isCutShort = trace.processes.some((process) => !process.isComplete);
    view.show(view.home[0], isCutShort ? trace.end : view.home[1]);
    view.scroller.addEventListener("scroll", () => view.changed());
    new ResizeObserver(() => view.changed()).observe(view.scroller);
  }

  /** @param {"path" | "launches" | "messages"} what @param {boolean} isThere */
  bindCheckbox(what, isThere) {
    const box = typedPart(`show-${what}`, HTMLInputElement);
    box.checked = true;
    box.parentElement?.toggleAttribute("hidden", !isThere);
    box.addEventListener("change", () => {
      this.view.shows[what] = box.checked;
      this.view.changed();
    });
  }

  changeTheme() {
    this.palette = readPalette();
    this.view.changed();
  }

  paint() {
    const { view, canvas, palette } = this;
    view.width = Math.max(view.scroller.clientWidth, 200);
    view.height = view.scroller.clientHeight;
    view.left = view.width > 600 ? 140 : 96;
    canvas.style.height = `${view.height}px`;
    const painted = new Painter(freshContext(canvas), view, palette).paint();
    this.overview.paint(palette);

    const ends = [view.start, view.end].map((time) => momentWords(time, view.span / 100, view.end));
    const stretch = ends.join("-").replaceAll(" ", "").replaceAll("µ", "u");
    const remarks = [
      painted.isThinned && "Zoom in to see all arrows.",
      painted.hasBundles &&
        (view.span < view.trace.span / 4
          ? `Aggregated here; \`warptrace view --time ${stretch}\` makes a finer page.`
          : "Some of this is aggregated."),
    ];
    const hint = "Drag to move. Hold Ctrl and scroll to zoom, or use W, A, S and D.";
    fill(part("status"), ...prose(remarks.filter(Boolean).join(" ") || hint));
    Object.assign(part("timeline").dataset, { start: view.start, end: view.end, ...painted });
    if (this.#detailed[0] !== view.selected || this.#detailed[1] !== view.cursor) showDetails(view);
    this.#detailed = [view.selected, view.cursor];
  }

  /** Finds the last event at a finding's line, and prefers a failed call. @param {Finding} finding */
  eventAtLine({ file, line }) {
    const { trace } = this.view;
    const isThere = (/** @type {Label} */ label) =>
      label.file === file && label.line === line && HUES[label.hue].key !== "host";
    const matches = [
      labelsWhere(trace, (label) => isThere(label) && label.isFailure),
      labelsWhere(trace, isThere),
    ].find((labels) => labels.includes(1));
    const rows = [...trace.rows.values()].filter((row) => row.kind !== "idle");
    return matches ? nextMatch(rows, matches, Infinity, -1) : null;
  }

  /** @param {Finding} finding @param {number} number @returns whether the timeline has anything for it */
  showFinding(finding, number) {
    const { view } = this;
    const { example } = finding;
    const row = example && view.trace.rows.get(example.row);
    const event = row ? mainEventOf(view.trace, row, example, finding) : this.eventAtLine(finding);
    const shownRow = row ?? event?.row;
    const span = row ? [example.start, example.end] : event && spanOf(event);
    if (!shownRow || !span) {
      this.hideFinding();
      return false;
    }
    const [start, end] = span;
    view.reveal(shownRow);
    this.search.set("");
    view.example = { start, end, title: `${row ? "Example" : "At the line"} of finding ${number}` };
    view.select(event);
    view.frame(start, end);
    return true;
  }

  hideFinding() {
    this.view.example = null;
    this.view.changed();
  }
}
