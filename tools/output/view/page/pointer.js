// The mouse, the touchpad and the finger on the timeline.
/** @import {Event} from "./trace.js" */
/** @import {View} from "./view.js" */
import { messagesInSight } from "./arrows.js";
import { tooltipOf } from "./details.js";
import { explainOnHover } from "./dom.js";
import { RULER_HEIGHT } from "./lanes.js";
import { eventNear, spanOf } from "./trace.js";

const CLICK_TOLERANCE = 3; // pixels by which a click may miss, or move

/** @param {View} view @param {number} x @param {number} y @returns {Event | null} */
function messageAt(view, x, y) {
  for (const { row, index, arrow } of (view.shows.messages && messagesInSight(view)) || []) {
    const [dx, dy] = [arrow[2] - arrow[0], arrow[3] - arrow[1]];
    const along = ((x - arrow[0]) * dx + (y - arrow[1]) * dy) / (dx * dx + dy * dy);
    const distance = Math.hypot(arrow[0] + along * dx - x, arrow[1] + along * dy - y);
    if (along >= 0 && along <= 1 && distance < CLICK_TOLERANCE) return { row, index };
  }
  return null;
}

/** @param {View} view @param {MouseEvent} mouse */
function eventAt(view, { offsetX, offsetY }) {
  const lane = view.laneAt(offsetY);
  if (!lane || offsetX < view.left) return null;
  const message = lane.process && messageAt(view, offsetX, offsetY);
  return message ?? eventNear(lane.rows, view.timeAt(offsetX), CLICK_TOLERANCE / view.pixelsPerNs);
}

/** @param {View} view @param {MouseEvent} mouse */
function click(view, mouse) {
  const lane = view.laneAt(mouse.offsetY);
  const event = eventAt(view, mouse);
  view.select(event, lane);
  if (!event && lane?.isHeading && lane.process && (mouse.offsetX < view.left || !lane.rows.length))
    view.unfold([lane.process], !view.lanes.unfolded.has(lane.process));
}

/** @param {View} view @param {WheelEvent} wheel */
function onWheel(view, wheel) {
  const pixels = wheel.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (wheel.ctrlKey || wheel.metaKey) {
    const steps = Math.sign(wheel.deltaY) * Math.min(Math.abs(wheel.deltaY * pixels), 40); // a mouse wheel sends far larger steps than a touchpad
    view.zoom(Math.exp(steps / 100), view.timeAt(Math.max(wheel.offsetX, view.left)));
  } else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
    view.pan(((wheel.deltaX || wheel.deltaY) * pixels) / view.pixelsPerNs);
  } else {
    return;
  }
  wheel.preventDefault();
}

/** @param {View} view @param {HTMLCanvasElement} canvas */
export function watchPointer(view, canvas) {
  /** @type {{x: number, time: number, isSweep: boolean, hasMoved: boolean} | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const isSweep = event.shiftKey || event.offsetY < RULER_HEIGHT;
    drag = { x: event.offsetX, time: view.timeAt(event.offsetX), isSweep, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag || !(drag.hasMoved ||= Math.abs(event.offsetX - drag.x) > CLICK_TOLERANCE)) return;
    const time = view.timeAt(event.offsetX);
    if (drag.isSweep) view.sweep = [Math.min(time, drag.time), Math.max(time, drag.time)];
    view.pan(drag.isSweep ? 0 : drag.time - time);
  });
  const release = () => {
    drag = view.sweep = null;
    view.changed();
  };
  canvas.addEventListener("pointerup", (event) => {
    if (view.sweep) view.animateTo(...view.sweep);
    else if (drag && !drag.hasMoved) click(view, event);
    release();
  });
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener("dblclick", (mouse) => {
    const event = eventAt(view, mouse);
    if (event) view.frame(...spanOf(event));
  });
  canvas.addEventListener("wheel", (wheel) => onWheel(view, wheel), { passive: false });
  explainOnHover(canvas, (mouse) => {
    const event = drag ? null : eventAt(view, mouse);
    const lane = mouse.offsetX < view.left ? view.laneAt(mouse.offsetY) : null;
    canvas.style.cursor =
      event || lane?.isHeading ? "pointer" : mouse.offsetY < RULER_HEIGHT ? "col-resize" : "grab";
    if (event) return tooltipOf(view.trace, event);
    return lane && lane.title.length > 18 ? [lane.title] : [];
  });
}
