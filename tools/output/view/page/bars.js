// Paints the slices of one lane.
//
// A wide slice is a bar with its name. Narrow slices and bundles are summed for each column of
// pixels. A column is filled as high as it is busy, split among the hues by their time, and is pale
// above that. So no event vanishes, and none looks longer than it is.
/** @import {Palette} from "./palette.js" */
/** @import {Row, Trace} from "./trace.js" */
import { DIMMED } from "./palette.js";
import { countWords, escaped } from "./words.js";

const BAR_MIN = 2; // pixels
const NAMED_MIN = 26;
const FILLED_MIN = 3;
const SHADES = DIMMED + 1;
const INSTANT_SHARE = 1e-6; // of a column: what an instant counts for

/**
 * @typedef {object} Strip a place to paint, and the time that it shows
 * @property {number} left
 * @property {number} width
 * @property {number} top
 * @property {number} height
 * @property {number} start
 * @property {number} end
 * @property {Uint8Array | null} matches
 * @property {boolean} isNamed
 */

/** @typedef {{x: number, width: number, text: string, hue: number, hasBackground: boolean}} Name */

export class Bars {
  /** @param {CanvasRenderingContext2D} context @param {Palette} palette @param {Trace} trace */
  constructor(context, palette, trace) {
    this.context = context;
    this.palette = palette;
    this.trace = trace;
    this.shares = new Float32Array(0);
    /** For each column, whether a bundle touches it. */
    this.bundled = new Uint8Array(0);
    /** @type {Name[]} */
    this.names = [];
    this.hasMetBundles = false;
  }

  /** @param {Row[]} rows @param {Strip} strip */
  paint(rows, strip) {
    const columns = Math.ceil(strip.width) + 1;
    this.shares = new Float32Array(columns * SHADES);
    this.bundled = new Uint8Array(columns);
    this.names = [];
    for (const row of rows) this.paintRow(row, strip);
    this.paintColumns(strip, rows.length === 1 && rows[0].kind === "idle");
    if (strip.isNamed) this.paintNames(strip);
  }

  /** @param {Row} row @param {Strip} strip */
  paintRow(row, strip) {
    const { start, end, label, count, busy } = row.slices;
    const { hues, labels } = this.trace;
    const { matches, width } = strip;
    const scale = width / (strip.end - strip.start);
    const [first, stop] = row.slices.between(strip.start, strip.end);
    for (let i = first; i < stop; i++) {
      if (end[i] < strip.start) continue;
      const left = Math.max(0, (start[i] - strip.start) * scale);
      const right = Math.min(width, (end[i] - strip.start) * scale);
      const hue = matches && !matches[label[i]] ? DIMMED : hues[label[i]];
      if (count[i]) {
        this.spread(left, right, hue, busy[i] / Math.max(1, end[i] - start[i]));
        for (let column = Math.floor(left); column <= right; column++) this.bundled[column] = 1;
        this.hasMetBundles = true;
      } else if (right - left < BAR_MIN) {
        this.spread(left, right, hue, 1);
      } else {
        this.paintBar(strip, strip.left + left, right - left, hue, row.kind === "idle");
      }
      if (right - left >= NAMED_MIN) {
        const { name: bare, detail, isFailure } = labels[label[i]];
        const name = isFailure ? `${bare} (${detail})` : bare;
        const text = count[i] ? `${countWords(count[i])} × ${name}` : name;
        const hasBackground = row.kind === "idle" || count[i] > 0;
        this.names.push({ x: strip.left + left, width: right - left, text, hue, hasBackground });
      }
    }
  }

  /** @param {number} left @param {number} right @param {number} hue @param {number} density */
  spread(left, right, hue, density) {
    for (let column = Math.floor(left); column <= right; column++) {
      const covered = Math.min(right, column + 1) - Math.max(left, column);
      this.shares[column * SHADES + hue] += covered * density + INSTANT_SHARE;
    }
  }

  /** @param {Strip} strip @param {number} x @param {number} width @param {number} hue @param {boolean} isGap */
  paintBar({ top, height }, x, width, hue, isGap) {
    const { context, palette } = this;
    const drawn = width - (width > 5 ? 1 : 0.4);
    context.fillStyle = palette.hues[hue];
    context.fillRect(x, top, drawn, height);
    if (!isGap) return;
    context.fillStyle = palette.gapStripes;
    context.fillRect(x, top, drawn, height);
  }

  /**
   * Fills one column of an image from the bottom.
   * @param {Uint32Array} pixels @param {number} columns @param {number} column @param {boolean} isGap
   */
  fillColumn(pixels, columns, column, isGap) {
    const { shares, palette } = this;
    const [at, height] = [column * SHADES, pixels.length / columns];
    let total = 0;
    let main = 0;
    for (let hue = 0; hue < DIMMED; hue++) {
      total += shares[at + hue];
      if (shares[at + hue] > shares[at + main]) main = hue;
    }
    if (!total) [main, total] = [DIMMED, shares[at + DIMMED]]; // dimmed slices show only where nothing matches
    if (!total) return;
    const filled = Math.max(FILLED_MIN, Math.round(height * Math.min(1, total)));
    let hue = main === DIMMED ? main : 0;
    let below = shares[at + hue];
    for (let level = 0; level < height; level++) {
      const y = height - 1 - level;
      while (level < filled && below < ((level + 0.5) / filled) * total)
        below += shares[at + ++hue];
      const isPale = level >= filled || (isGap && (column + y) % 6 === 0);
      pixels[y * columns + column] = isPale ? palette.palePixels[main] : palette.pixels[hue];
    }
    if (this.bundled[column] && column % 4 < 2) pixels[column] = palette.foregroundPixel;
  }

  /** @param {Strip} strip @param {boolean} isGap */
  paintColumns({ left, top, width, height }, isGap) {
    const image = new ImageData(Math.ceil(width), height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let column = 0; column < image.width; column++)
      this.fillColumn(pixels, image.width, column, isGap);
    const sheet = Object.assign(document.createElement("canvas"), { width: image.width, height });
    sheet.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(sheet, left, top);
  }

  /** @param {Strip} strip */
  paintNames({ top, height }) {
    const { context, palette } = this;
    let free = 0;
    context.font = palette.font;
    for (const { x, width, text, hue, hasBackground } of this.names.sort((a, b) => a.x - b.x)) {
      const shown = x + 1 >= free ? truncatedToFit(context, text, width - 9) : "";
      if (!shown) continue;
      free = x + width;
      if (hasBackground) {
        context.fillStyle = palette.hues[hue];
        context.fillRect(x + 2, top + height / 2 - 6, context.measureText(shown).width + 4, 12);
      }
      context.fillStyle = palette.textColours[hue];
      context.fillText(shown, x + 4, top + height / 2 + 0.5);
    }
  }
}

/**
 * As much of a text as fits, or nothing if that is too little to read.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} room
 */
export function truncatedToFit(context, text, room) {
  const head = escaped(text.slice(0, room / 2));
  const { width } = context.measureText(head);
  if (width <= room && text.length <= room / 2) return head;
  for (let length = Math.floor((head.length * room) / width); length >= 3; length--) {
    const cut = `${head.slice(0, length)}…`;
    if (context.measureText(cut).width <= room) return cut;
  }
  return "";
}
