// Paints the timeline: the ruler, the lanes that are in sight with their titles, and what is
// pointed out on top of them.
/** @import {Lane} from "./lanes.js" */
/** @import {Palette} from "./palette.js" */
/** @import {View} from "./view.js" */
import { paintLinks } from "./arrows.js";
import { Bars, truncatedToFit } from "./bars.js";
import { RULER_HEIGHT } from "./lanes.js";
import { spanOf } from "./trace.js";
import { clamp, momentWords, timeWords } from "./words.js";

const TICK_PIXELS = 100; // at least, from one to the next
const DIGIT_PIXELS = 6.5; // at most

/** @param {View} view */
function ticksOf(view) {
  const least = Math.max(1, TICK_PIXELS / view.pixelsPerNs);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(view.start / step);
  return Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, i) => {
    const text = momentWords((first + i) * step, step, view.end);
    const x = Math.round(view.xOf((first + i) * step));
    return { x, text, width: 4 + DIGIT_PIXELS * text.length };
  });
}

export class Painter {
  /** @param {CanvasRenderingContext2D} context @param {View} view @param {Palette} palette */
  constructor(context, view, palette) {
    this.context = context;
    this.view = view;
    this.palette = palette;
    this.bars = new Bars(context, palette, view.trace);
  }

  /** @param {string | CanvasPattern} style @param {number} x @param {number} y @param {number} width @param {number} height */
  box(style, x, y, width, height) {
    this.context.fillStyle = style;
    this.context.fillRect(x, y, width, height);
  }

  /** @param {string} text @param {number} x @param {number} y @param {number} room @param {string} [font] @param {string} [colour] */
  text(text, x, y, room, font = this.palette.font, colour = this.palette.muted) {
    this.context.font = font;
    this.context.fillStyle = colour;
    this.context.fillText(truncatedToFit(this.context, text, room), x, y + 0.5);
  }

  /** The part of a stretch that is in sight, as its x and width. @param {number} start @param {number} end */
  extent(start, end) {
    const { view } = this;
    const [left, right] = [start, end].map((time) => clamp(view.xOf(time), view.left, view.width));
    return [left, end < view.start || start > view.end ? 0 : Math.max(1, right - left)];
  }

  /** @param {Lane} lane */
  paintTitle(lane) {
    const { view, palette } = this;
    const { process } = lane;
    const top = view.topOf(lane);
    const middle = top + lane.height / 2 - (lane.rows.length ? 1 : 0);
    const isBundled = lane.rows.some((row) => row.isBundled);
    const room = view.left - (isBundled ? 38 : 24);
    const bandWidth = lane.rows.length ? view.left - 4 : view.width;
    if (lane.isHeading) this.box(palette.band, 0, top, bandWidth, lane.height - 2);
    if (lane === view.cursor) this.box(palette.accentSoft, 0, top, view.left - 4, lane.height - 2);
    if (isBundled) this.text("≈", view.left - 17, middle, 20, palette.titleFont);
    if (!process) this.text(lane.title, 18, middle, room, palette.boldFont, palette.foreground);
    else if (!lane.isHeading) this.text(lane.title, 18, middle, room, palette.titleFont);
    if (!lane.isHeading || !process) return;
    const isUnfolded = view.lanes.unfolded.has(process);
    const y = top + lane.height / 2 - 1;
    this.context.fillStyle = palette.muted;
    this.context.fill(new Path2D(isUnfolded ? `M5 ${y - 2}h8l-4 5z` : `M7 ${y - 4}v8l5-4z`));
    const title = lane.title + (process.isComplete || isUnfolded ? "" : " (incomplete)");
    this.text(title, 18, y, room, palette.boldFont, palette.foreground);
    const about = `${process.host}, pid ${process.pid}${process.isComplete ? "" : ", incomplete"}`;
    this.context.textAlign = "right";
    if (isUnfolded) this.text(about, view.width - 6, y, view.width - view.left);
    this.context.textAlign = "left";
  }

  /** Marks the times at which the process was not recorded. @param {Lane} lane */
  paintBlanks(lane) {
    const windows = lane.process?.windows;
    if (!windows) return;
    const top = this.view.topOf(lane);
    let from = 0;
    for (const [opened, closed] of [...windows, [this.view.trace.end, 0]]) {
      const [x, width] = this.extent(from, opened);
      if (lane.rows.length) this.box(this.palette.blankStripes, x, top, width, lane.height);
      else if (width > 90 && x < this.view.width - 300)
        this.text("not recorded", x + 4, top + 10, width);
      from = closed;
    }
  }

  /** Explains why a GPU has no gaps outside steady state. @param {Lane} lane */
  paintPhases(lane) {
    const { view, palette } = this;
    if (!lane.process || lane.isHeading || lane.rows[0].kind !== "idle") return;
    const [start, end] = lane.process.steady;
    const top = view.topOf(lane);
    const last = lane.process.isComplete ? "shutdown" : "after steady state";
    const phases = { "start-up": this.extent(0, start), [last]: this.extent(end, view.trace.end) };
    for (const [name, [x, width]] of Object.entries(phases)) {
      const words = width > 280 ? `${name}: gaps are not explained here` : name;
      this.box(palette.band, x, top + 1, width, lane.height - 5);
      if (width > DIGIT_PIXELS * name.length)
        this.text(words, x + 4, top + lane.height / 2 - 1, width);
    }
  }

  /** @param {Lane} lane */
  paintLane(lane) {
    const { left, width, start, end, matches } = this.view;
    const [top, height] = [this.view.topOf(lane) + 1, lane.height - (lane.height > 20 ? 5 : 3)];
    this.paintTitle(lane);
    this.paintPhases(lane);
    this.paintBlanks(lane);
    const strip = { left, width: width - left, top, height, start, end, matches, isNamed: true };
    if (lane.rows.length) this.bars.paint(lane.rows, strip);
  }

  /** Outlines the selected event. @param {boolean} isPinned only on the critical path, or only elsewhere */
  paintSelection(isPinned) {
    const { selected, lanes } = this.view;
    const lane = selected && lanes.ofRow.get(selected.row.id);
    if (!lane || (selected.row.kind === "path") !== isPinned) return;
    const [x, width] = this.extent(...spanOf(selected));
    const [top, height] = [this.view.topOf(lane), lane.height - (lane.height > 20 ? 3 : 1)];
    this.context.strokeStyle = this.palette.foreground;
    this.context.lineWidth = 2;
    if (width) this.context.strokeRect(x - 1, top, width + 1, height);
  }

  /** Points out a stretch, with a flag on the ruler. @param {number} start @param {number} end @param {string} lead of the flag */
  paintBand(start, end, lead) {
    const text = lead + timeWords(end - start);
    const { context, view, palette } = this;
    const [x, width] = this.extent(start, end);
    if (!width) return;
    context.globalAlpha = 0.09;
    this.box(palette.accent, x, RULER_HEIGHT, width, view.height);
    context.globalAlpha = 0.8;
    for (const edge of [x - 1, x + width])
      this.box(palette.accent, edge, RULER_HEIGHT - 4, 1, view.height);
    context.globalAlpha = 1;
    context.font = palette.boldFont;
    const flag = context.measureText(text).width + 14;
    const flagX = clamp(x + (width - flag) / 2, view.left, view.width - flag);
    const [left, right] = [Math.min(x, flagX), Math.max(x + width, flagX + flag)];
    for (const tick of ticksOf(view)) // hide the ticks that the flag would overlap
      if (tick.x < right && tick.x + tick.width > left)
        this.box(palette.card, tick.x + 1, 0, tick.width, RULER_HEIGHT - 3);
    this.box(palette.accent, x - 1, 1, width + 2, RULER_HEIGHT - 4);
    this.box(palette.accent, flagX, 1, flag, RULER_HEIGHT - 4);
    this.text(text, flagX + 7, RULER_HEIGHT / 2 - 1, flag, palette.boldFont, palette.card);
  }

  /** @returns what it has painted */
  paint() {
    const { context, view, palette } = this;
    const { pinnedHeight, all } = view.lanes;
    const ticks = ticksOf(view);
    context.globalAlpha = 0.55;
    for (const { x } of ticks) this.box(palette.line, x, 0, 1, view.height);
    context.globalAlpha = 1;
    for (const lane of view.visibleLanes) this.paintLane(lane);

    context.save();
    context.beginPath();
    context.rect(view.left, 0, view.width, view.height);
    context.clip();
    const links = paintLinks(context, view, palette);
    context.restore();
    this.paintSelection(false);

    this.box(palette.card, 0, 0, view.width, pinnedHeight - 1);
    for (const { x, text, width } of ticks) {
      this.box(palette.line, x, 4, 1, pinnedHeight - 5);
      if (x + width < view.width) this.text(text, x + 4, RULER_HEIGHT / 2, TICK_PIXELS);
    }
    this.text(`${timeWords(view.span)} shown`, 18, RULER_HEIGHT / 2, view.left - 20);
    if (!all[0].process) this.paintLane(all[0]);
    this.paintSelection(true);
    const { sweep, example } = view;
    if (sweep) this.paintBand(...sweep, "");
    else if (example) this.paintBand(example.start, example.end, `${example.title}: `);
    return { ...links, hasBundles: this.bars.hasMetBundles };
  }
}
