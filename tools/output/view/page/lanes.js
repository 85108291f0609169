// Lays the rows out from top to bottom. A lane is one line of the screen: a row, the heading of a
// process, or a folded process with its main rows on top of each other.
/** @import {Process, Row, Trace} from "./trace.js" */

export const RULER_HEIGHT = 22;
const HEADING_HEIGHT = 22;
const LANE_HEIGHT = 24;
const RANGE_HEIGHT = 19;
const CROWDED_HEIGHT = 16; // of a folded process among many
const UNFOLDED_LANES_MAX = 48; // with more rows, the processes start folded
const ROOMY_PROCESSES_MAX = 16;

/**
 * @typedef {object} Lane
 * @property {Process | null} process null for the critical path, which does not scroll
 * @property {boolean} isHeading
 * @property {string} title
 * @property {Row[]} rows
 * @property {number} top
 * @property {number} height
 */

export class Lanes {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    const fits = trace.rows.size - trace.messages.length <= UNFOLDED_LANES_MAX;
    /** @type {Set<Process>} */
    this.unfolded = new Set(fits || trace.processes.length === 1 ? trace.processes : []);
    /** @type {Lane[]} */
    this.all = [];
    /** @type {Map<number, Lane>} by the id of a row */
    this.ofRow = new Map();
    this.height = 0;
    /** The height of the part that does not scroll. */
    this.pinnedHeight = 0;
    this.arrange();
  }

  /** @param {Omit<Lane, "top">} lane @param {Row[]} rows that it stands for */
  add(lane, rows) {
    const placed = { ...lane, top: this.height };
    this.all.push(placed);
    this.height += lane.height;
    for (const row of rows) this.ofRow.set(row.id, placed);
  }

  arrange() {
    const { path, processes } = this.trace;
    const foldedHeight = processes.length > ROOMY_PROCESSES_MAX ? CROWDED_HEIGHT : LANE_HEIGHT;
    this.all = [];
    this.height = RULER_HEIGHT;
    const pinned = { process: null, isHeading: false, height: LANE_HEIGHT };
    if (path) this.add({ ...pinned, title: path.title, rows: [path] }, [path]);
    this.pinnedHeight = this.height;
    for (const process of processes) {
      const heading = { process, isHeading: true, title: process.title };
      if (!this.unfolded.has(process)) {
        this.add({ ...heading, rows: process.mainRows, height: foldedHeight }, process.rows);
        continue;
      }
      this.add({ ...heading, rows: [], height: HEADING_HEIGHT }, []);
      for (const row of process.rows) {
        const height = row.kind === "ranges" || row.kind === "openacc" ? RANGE_HEIGHT : LANE_HEIGHT;
        this.add({ process, isHeading: false, title: row.title, rows: [row], height }, [row]);
      }
    }
    this.height += 2;
  }

  /** @param {Process[]} processes @param {boolean} isUnfolded */
  unfold(processes, isUnfolded) {
    for (const process of processes) {
      if (isUnfolded) this.unfolded.add(process);
      else this.unfolded.delete(process);
    }
    this.arrange();
  }
}
