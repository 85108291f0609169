// The colours of theme.css, for the canvas and the legends.
import { el } from "./dom.js";

/** In the order of `enum hue` in rows.h. */
export const HUES = [
  { key: "kernel", name: "kernel" },
  { key: "copy", name: "copy" },
  { key: "host", name: "host code" },
  { key: "launch", name: "launch" },
  { key: "allocation", name: "allocation, page fault" },
  { key: "sync", name: "synchronization" },
  { key: "mpi", name: "MPI" },
  { key: "other", name: "other" },
  { key: "range", name: "range" },
];

/** A further hue, for the slices that a search does not match. */
export const DIMMED = HUES.length;

/** @param {number} hue @param {string} [classes] */
export function swatch(hue, classes = "swatch") {
  const element = el("span", classes);
  element.style.backgroundColor = `var(--hue-${HUES[hue].key})`;
  return element;
}

/** @param {string} colour as #rrggbb */
const channelsOf = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

/** A pixel as ImageData stores it. @param {string} colour @param {number} alpha up to 255 */
const pixelOf = (colour, alpha) =>
  new Uint32Array(Uint8Array.of(...channelsOf(colour), alpha).buffer)[0];

/** Black or white, whichever stands out more. @param {string} colour as #rrggbb */
function textColourOn(colour) {
  const [red, green, blue] = channelsOf(colour).map((value) => (value / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000000" : "#ffffff";
}

/** A tile of diagonal lines. @param {string} colour */
function stripes(colour) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const context = tile.getContext("2d");
  if (!context) return colour;
  context.strokeStyle = colour;
  context.lineWidth = 1.4;
  context.stroke(new Path2D("M-1 1L1-1M-1 7L7-1M5 7L7 5"));
  return context.createPattern(tile, "repeat") ?? colour;
}

/** Reads the colours and fonts of the current theme. */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const value = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  const hues = [...HUES.map(({ key }) => value(`hue-${key}`)), value("dimmed")];
  return {
    hues,
    textColours: hues.map((colour, hue) =>
      hue === DIMMED ? value("muted") : textColourOn(colour),
    ),
    pixels: hues.map((colour) => pixelOf(colour, 255)),
    palePixels: hues.map((colour) => pixelOf(colour, 64)),
    foregroundPixel: pixelOf(value("foreground"), 255),
    gapStripes: stripes(value("card")),
    blankStripes: stripes(value("line")),
    card: value("card"),
    band: value("band"),
    line: value("line"),
    foreground: value("foreground"),
    muted: value("muted"),
    accent: value("accent"),
    message: value("message"),
    accentSoft: value("accent-soft"),
    font: `11px ${value("sans")}`,
    titleFont: `12px ${value("sans")}`,
    boldFont: `600 12px ${value("sans")}`,
  };
}

/** @typedef {ReturnType<typeof readPalette>} Palette */
