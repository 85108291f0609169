// The strip above the timeline: the whole run, and the part of it that is shown.
/** @import {Palette} from "./palette.js" */
/** @import {View} from "./view.js" */
import { Bars } from "./bars.js";
import { freshContext, typedPart } from "./dom.js";
import { timeWords } from "./words.js";

export class Overview {
  /** @type {{palette: Palette, size: string, picture: ImageData} | null} the run, as last painted */
  #kept = null;

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.canvas = typedPart("overview", HTMLCanvasElement);
    const follow = (/** @type {PointerEvent} */ event) => {
      const share = (event.offsetX - view.left) / (view.width - view.left);
      const time = view.trace.start + share * view.trace.span;
      if (event.buttons === 1) view.show(time - view.span / 2, time + view.span / 2);
    };
    this.canvas.addEventListener("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      follow(event);
    });
    this.canvas.addEventListener("pointermove", follow);
  }

  /** @param {number} time */
  xOf(time) {
    const { left, width, trace } = this.view;
    return left + ((width - left) * (time - trace.start)) / trace.span;
  }

  /** @param {CanvasRenderingContext2D} context @param {Palette} palette */
  paintRun(context, palette) {
    const { left, width, trace } = this.view;
    const box = { left, width: width - left, top: 6, height: 16 };
    const strip = { ...box, start: trace.start, end: trace.end, matches: null, isNamed: false };
    context.fillStyle = palette.band;
    context.fillRect(left, strip.top, strip.width, strip.height);
    new Bars(context, palette, trace).paint(trace.processes[0].mainRows, strip);
    context.font = palette.font;
    context.fillStyle = palette.muted;
    context.fillText(`${timeWords(trace.span)} in all`, 18, 14.5, left - 20);
  }

  /** @param {Palette} palette */
  paint(palette) {
    const { canvas, view } = this;
    const context = freshContext(canvas);
    const size = `${canvas.width} ${view.width}`;
    if (this.#kept?.palette === palette && this.#kept.size === size) {
      context.putImageData(this.#kept.picture, 0, 0);
    } else {
      this.paintRun(context, palette);
      const picture = context.getImageData(0, 0, canvas.width || 1, canvas.height || 1);
      this.#kept = { palette, size, picture };
    }
    const [left, right] = [this.xOf(view.start), this.xOf(view.end)];
    context.globalAlpha = 0.5;
    context.fillStyle = palette.card;
    context.fillRect(view.left, 0, left - view.left, 30);
    context.fillRect(right, 0, view.width - right, 30);
    context.globalAlpha = 1;
    context.strokeStyle = palette.accent;
    context.lineWidth = 2;
    context.strokeRect(left + 1, 3, Math.max(1, right - left - 2), 22);
  }
}
