// The keyboard. Letters work anywhere on the page, and arrows while the timeline has the focus.
/** @import {Search} from "./search.js" */
/** @import {View} from "./view.js" */
import { part } from "./dom.js";
import { eventNear, spanOf } from "./trace.js";
import { clamp } from "./words.js";

const ZOOM_STEP = 1.5;
const PAN_SHARE = 0.2; // of the screen

/** @typedef {Record<string, (event: KeyboardEvent) => void>} Keys by the key's name in lower case */

/** @param {HTMLElement} target @param {Keys} keys */
export function bindKeys(target, keys) {
  target.addEventListener("keydown", (event) => {
    const name = event.key.toLowerCase();
    const fields = "input[type=search], select, dialog *";
    const isTyping = event.target instanceof Element && event.target.matches(fields);
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, name))
      return;
    event.preventDefault();
    keys[name](event);
  });
}

/** @param {View} view @param {number} way */
function stepLane(view, way) {
  const { all } = view.lanes;
  const lane = all[clamp(view.cursor ? all.indexOf(view.cursor) + way : 0, 0, all.length - 1)];
  const time = view.pointOfInterest;
  view.select(eventNear(lane.rows, time, Math.min(time - view.start, view.end - time)), lane);
  view.scrollTo(lane);
}

/** @param {View} view @param {number} way */
function stepEvent(view, way) {
  const { selected, cursor } = view;
  const event = selected
    ? { row: selected.row, index: clamp(selected.index + way, 0, selected.row.length - 1) }
    : eventNear(cursor?.rows ?? [], view.pointOfInterest, Infinity);
  if (event) view.visit(event);
  else view.pan(way * PAN_SHARE * view.span);
}

/** @param {View} view */
function foldAtCursor(view) {
  const process = view.cursor?.process;
  if (process) view.unfold([process], !view.lanes.unfolded.has(process));
}

/** @param {View} view @param {Search} search */
export function watchKeys(view, search) {
  const zoomIn = () => view.zoom(1 / ZOOM_STEP);
  const zoomOut = () => view.zoom(ZOOM_STEP);
  const press = (/** @type {string} */ id) => () => part(id).click();
  part("zoom-in").addEventListener("click", zoomIn);
  part("zoom-out").addEventListener("click", zoomOut);
  bindKeys(document.body, {
    w: zoomIn,
    "+": zoomIn,
    "=": zoomIn,
    s: zoomOut,
    "-": zoomOut,
    a: () => view.pan(-PAN_SHARE * view.span),
    d: () => view.pan(PAN_SHARE * view.span),
    0: press("zoom-whole"),
    1: press("zoom-steady"),
    c: press("show-path"),
    l: press("show-launches"),
    m: press("show-messages"),
    e: () => view.unfold(view.trace.processes, view.lanes.unfolded.size === 0),
    f: () => view.selected && view.frame(...spanOf(view.selected)),
    "/": () => {
      search.input.focus();
      search.input.select();
    },
    n: (event) => search.step(event.shiftKey ? -1 : 1),
    escape: () => {
      search.set("");
      view.select(null);
    },
  });
  bindKeys(view.scroller, {
    arrowup: () => stepLane(view, -1),
    arrowdown: () => stepLane(view, 1),
    arrowleft: () => stepEvent(view, -1),
    arrowright: () => stepEvent(view, 1),
    enter: () => foldAtCursor(view),
  });
}
