// Reads the timeline that the page holds. A row is unpacked when it is first needed.
/** @import {PackedProcess, PackedRow, PackedTimeline, Span} from "./types.js" */
import { part } from "./dom.js";
import { fromBase64, Slices, unpackLabels } from "./slices.js";

/** In the order of `enum row_kind` in rows.h. */
const ROW_KINDS = /** @type {const} */ ([
  "ranges",
  "openacc",
  "thread",
  "idle",
  "stream",
  "managed",
  "messages",
  "path",
]);

export class Row {
  /** @type {Slices | null} */
  #slices = null;

  /** @param {PackedRow} packed @param {Uint8Array} bytes @param {Process | null} process */
  constructor([id, kind, title, length, , bundled], bytes, process) {
    this.id = id;
    this.kind = ROW_KINDS[kind];
    this.title = title;
    this.length = length;
    this.isBundled = bundled > 0;
    this.bytes = bytes;
    this.process = process;
  }

  get slices() {
    return (this.#slices ??= new Slices(this.bytes, this.length));
  }
}

/** @typedef {{row: Row, index: number}} Event one slice */

/** @param {Event} event @returns {Span} */
export const spanOf = ({ row, index }) => [row.slices.start[index], row.slices.end[index]];

export class Process {
  /** @param {PackedProcess} packed */
  constructor(packed) {
    this.title = packed.rank === null ? `process ${packed.pid}` : `rank ${packed.rank}`;
    this.host = packed.host ?? "";
    this.pid = packed.pid;
    this.isComplete = packed.is_complete;
    this.steady = packed.steady;
    this.windows = packed.windows;
    /** @type {Row[]} */
    this.rows = [];
  }

  /** The rows that a folded process shows: those of its GPUs, or else its busiest host row. */
  get mainRows() {
    const onGpu = this.rows.filter((row) => row.kind === "idle" || row.kind === "stream");
    if (onGpu.length) return onGpu;
    const threads = this.rows.filter((row) => row.kind === "thread");
    return (threads.length ? threads : this.rows).sort((a, b) => b.length - a.length).slice(0, 1);
  }
}

export class Trace {
  #offset = 0;

  /** @param {number} wallNs */
  constructor(wallNs) {
    const bytesOf = (/** @type {string} */ id) => fromBase64(part(id).textContent ?? "");
    /** @type {PackedTimeline} */
    this.data = JSON.parse(part("timeline-data").textContent ?? "");
    this.labels = unpackLabels(bytesOf("labels-data"), bytesOf("texts-data"));
    this.hues = new Uint8Array(this.labels.map((label) => label.hue));
    this.bytes = bytesOf("slices-data");
    /** @type {Map<number, Row>} by id, in the order in which they are shown */
    this.rows = new Map();
    /** @type {Row[]} */
    this.messages = [];
    this.processes = this.data.processes.map((packed) => this.addProcess(packed));
    this.path = this.data.path && this.addRow(this.data.path, null);

    const [from, until] = this.data.chosen;
    const steady = this.processes
      .map((process) => process.steady)
      .filter(([start, end]) => end > Math.max(start, from) && start < until);
    const steadyEnd = steady.reduce((latest, [, end]) => Math.max(latest, end), 0);
    this.start = from;
    this.end = Math.max(this.start + 1000, Math.min(until, Math.max(wallNs, steadyEnd)));
    this.span = this.end - this.start;
    /** @type {Span | null} of any process */
    this.steady = steady.length
      ? [steady.reduce((first, [start]) => Math.min(first, start), Infinity), steadyEnd]
      : null;
  }

  /** @param {PackedRow} packed @param {Process | null} process */
  addRow(packed, process) {
    const bytes = this.bytes.subarray(this.#offset, (this.#offset += packed[4]));
    const row = new Row(packed, bytes, process);
    this.rows.set(row.id, row);
    return row;
  }

  /** @param {PackedProcess} packed */
  addProcess(packed) {
    const process = new Process(packed);
    for (const packedRow of packed.rows) {
      const row = this.addRow(packedRow, process);
      (row.kind === "messages" ? this.messages : process.rows).push(row);
    }
    return process;
  }

  /** @param {Event} event */
  labelOf({ row, index }) {
    return this.labels[row.slices.label[index]];
  }
}

/**
 * The slice of those rows that is nearest to a time. Of equally near slices, it is the shortest.
 * @param {Row[]} rows @param {number} time @param {number} most how far it may be
 * @returns {Event | null}
 */
export function eventNear(rows, time, most) {
  let best = null;
  let bestScore = Infinity;
  for (const row of rows) {
    const { slices } = row;
    const [first, end] = slices.between(time, time);
    for (let index = Math.max(0, first - 1); index < Math.min(slices.length, end + 1); index++) {
      const distance = Math.max(0, slices.start[index] - time, time - slices.end[index]);
      const score = distance - 0.5 / (1 + slices.end[index] - slices.start[index]);
      if (distance <= most && score < bestScore) [best, bestScore] = [{ row, index }, score];
    }
  }
  return best;
}
