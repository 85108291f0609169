// What the timeline shows, and the ways to change that. Each change asks for one new painting.
/** @import {Span} from "./types.js" */
/** @import {Event, Process, Row, Trace} from "./trace.js" */
/** @import {Lane} from "./lanes.js" */
import { part } from "./dom.js";
import { Lanes } from "./lanes.js";
import { spanOf } from "./trace.js";
import { clamp } from "./words.js";

const SPAN_MIN_NS = 200;
const FRAME_MIN_NS = 20000; // the least margin around one event
const ANIMATION_MS = 280;

export class View {
  #frame = 0;
  #animation = 0;

  /** @param {Trace} trace @param {() => void} paint */
  constructor(trace, paint) {
    this.trace = trace;
    this.paint = paint;
    this.lanes = new Lanes(trace);
    this.scroller = part("scroller");
    /** In CSS pixels: where the titles end and the slices begin, and the size of all. */
    this.left = 0;
    this.width = 1;
    this.height = 1;
    this.start = trace.start;
    this.end = trace.end;
    this.shows = { path: true, launches: true, messages: true };
    /** @type {Lane | null} the lane that the keys act on */
    this.cursor = null;
    /** @type {Event | null} */
    this.selected = null;
    /** @type {{start: number, end: number, title: string} | null} the example of the open finding */
    this.example = null;
    /** @type {Uint8Array | null} for each label, whether the search matches it */
    this.matches = null;
    /** @type {Span | null} the time that the pointer is dragging over */
    this.sweep = null;
  }

  changed() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.paint();
    });
  }

  get span() {
    return this.end - this.start;
  }

  get pixelsPerNs() {
    return (this.width - this.left) / this.span;
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + (time - this.start) * this.pixelsPerNs;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + (x - this.left) / this.pixelsPerNs;
  }

  /** @param {Lane} lane */
  topOf(lane) {
    return lane.process ? lane.top - this.scroller.scrollTop : lane.top;
  }

  /** @param {number} y */
  laneAt(y) {
    const at = y < this.lanes.pinnedHeight ? y : y + this.scroller.scrollTop;
    return this.lanes.all.find((lane) => at >= lane.top && at < lane.top + lane.height) ?? null;
  }

  /** The lanes on the screen that scroll. */
  get visibleLanes() {
    const { scrollTop } = this.scroller;
    return this.lanes.all.filter(
      ({ process, top, height }) =>
        process &&
        top + height > scrollTop + this.lanes.pinnedHeight &&
        top < scrollTop + this.height,
    );
  }

  /** @param {number} start @param {number} end */
  #place(start, end) {
    const span = clamp(end - start, SPAN_MIN_NS, this.trace.span);
    this.start = clamp((start + end - span) / 2, this.trace.start, this.trace.end - span);
    this.end = this.start + span;
    this.changed();
  }

  /** @param {number} start @param {number} end */
  show(start, end) {
    cancelAnimationFrame(this.#animation);
    this.#place(start, end);
  }

  /** Moves there in an animation, so that the reader can follow. @param {number} start @param {number} end */
  animateTo(start, end) {
    cancelAnimationFrame(this.#animation);
    const [oldMiddle, oldSpan, began] = [(this.start + this.end) / 2, this.span, performance.now()];
    const [middle, span] = [(start + end) / 2, Math.max(end - start, SPAN_MIN_NS)];
    const isInstant = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const progress = isInstant ? 1 : Math.min(1, (performance.now() - began) / ANIMATION_MS);
      const spanNow = oldSpan * (span / oldSpan) ** progress;
      const way =
        Math.abs(span - oldSpan) > span / 100 ? (spanNow - oldSpan) / (span - oldSpan) : progress;
      const middleNow = oldMiddle + way * (middle - oldMiddle);
      this.#place(middleNow - spanNow / 2, middleNow + spanNow / 2);
      if (progress < 1) this.#animation = requestAnimationFrame(step);
    };
    step();
  }

  /** Shows a stretch with its surroundings. @param {number} start @param {number} end */
  frame(start, end) {
    const margin = Math.max(1.5 * (end - start), FRAME_MIN_NS);
    const runMargin = Math.min(margin, Math.max(this.trace.span / 20, (end - start) / 10));
    this.animateTo(start - runMargin, end + runMargin);
  }

  /** The time to show at first: steady state, or else the whole run. @returns {Span} */
  get home() {
    const { trace } = this;
    const steady = trace.steady ?? [0, Infinity];
    const [start, end] = steady.map((time) => clamp(time, trace.start, trace.end));
    return [start - (end - start) / 50, end + (end - start) / 50];
  }

  /** @param {number} factor below 1 to zoom in @param {number} [around] the time that stays in place */
  zoom(factor, around = this.pointOfInterest) {
    const scale = Math.max(factor, SPAN_MIN_NS / this.span);
    this.show(around - (around - this.start) * scale, around + (this.end - around) * scale);
  }

  /** @param {number} ns */
  pan(ns) {
    this.show(this.start + ns, this.end + ns);
  }

  /** The middle of the selected event if that is in sight, else that of the screen. */
  get pointOfInterest() {
    const { selected, start, end } = this;
    const [from, to] = selected ? spanOf(selected) : [-1, -1];
    const middle = (from + to) / 2;
    return middle >= start && middle <= end ? middle : (start + end) / 2;
  }

  /** @param {Process[]} processes @param {boolean} isUnfolded */
  unfold(processes, isUnfolded) {
    const { cursor, lanes } = this;
    lanes.unfold(processes, isUnfolded);
    const heading = lanes.all.find((lane) => lane.process === cursor?.process);
    this.cursor = (this.selected ? lanes.ofRow.get(this.selected.row.id) : heading) ?? null;
    part("extent").style.height = `${lanes.height}px`;
    this.changed();
  }

  /** @param {Lane} lane */
  scrollTo(lane) {
    if (!lane.process) return;
    const { scroller, lanes } = this;
    scroller.scrollTop = clamp(
      scroller.scrollTop,
      lane.top + lane.height + 2 - scroller.clientHeight,
      lane.top - lanes.pinnedHeight,
    );
  }

  /** Unfolds a row's process, and scrolls to as much of that as fits with the row. @param {Row} row */
  reveal(row) {
    if (row.process && !this.lanes.unfolded.has(row.process)) this.unfold([row.process], true);
    const own = this.lanes.all.filter((lane) => lane.process === row.process);
    const { scroller, visibleLanes } = this;
    if (row.process && !own.every((lane) => visibleLanes.includes(lane)))
      scroller.scrollTop = own[own.length >> 1].top - scroller.clientHeight / 2;
    for (const lane of [own.at(-1), own[0], this.lanes.ofRow.get(row.id)])
      if (lane) this.scrollTo(lane);
  }

  /** @param {Event | null} event @param {Lane | null} [lane] */
  select(event, lane = (event && this.lanes.ofRow.get(event.row.id)) ?? null) {
    this.selected = event;
    this.cursor = lane;
    this.changed();
  }

  /** Selects an event, and moves to it unless it is in sight. @param {Event} event */
  visit(event) {
    const [start, end] = spanOf(event);
    this.select(event);
    if (end < this.start || start > this.end) this.pan(start - this.start - this.span / 3);
  }
}
