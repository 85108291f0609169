// Paints what joins the lanes: launches, messages and the critical path.
/** @import {Lane} from "./lanes.js" */
/** @import {Palette} from "./palette.js" */
/** @import {Row} from "./trace.js" */
/** @import {View} from "./view.js" */
import { clamp } from "./words.js";

const PIXELS_PER_LAUNCH = 12; // arrows that have less room each are left out
const PIXELS_PER_MESSAGE = 4;
const PIXELS_PER_STEP = 8; // of the critical path from one lane to another
const QUEUED_MAX = 16; // launches in sight whose work starts later

/** @typedef {[x: number, y: number, toX: number, toY: number]} Arrow */

/**
 * An arrow from the edge of one lane's bars to the nearer edge of another's.
 * @param {View} view @param {Lane} from @param {number} start @param {Lane} to @param {number} end
 * @returns {Arrow}
 */
function arrowBetween(view, from, start, to, end) {
  const isDown = to.top > from.top;
  const y = view.topOf(from) + (isDown ? from.height - 4 : 2);
  const toY = view.topOf(to) + (isDown ? 2 : to.height - 4);
  return [view.xOf(start), y, view.xOf(end), toY];
}

/** @param {CanvasRenderingContext2D} context @param {Arrow[]} arrows @param {string} colour @param {number} width */
function paintArrows(context, arrows, colour, width) {
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = width;
  const head = 3 + 4 * width;
  for (const [x, y, toX, toY] of arrows) {
    const angle = Math.atan2(toY - y, toX - x);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(toX, toY);
    context.stroke();
    context.beginPath();
    context.moveTo(toX, toY);
    for (const wing of [angle - 0.42, angle + 0.42])
      context.lineTo(toX - head * Math.cos(wing), toY - head * Math.sin(wing));
    context.fill();
  }
}

/**
 * An opacity at which crowded arrows do not hide what lies under them.
 * @param {Arrow[]} arrows @param {number} abreast how many may end at one place without crowding
 */
function arrowOpacity(arrows, abreast) {
  const places = new Set(arrows.map(([, , x]) => Math.round(x / PIXELS_PER_LAUNCH)));
  return clamp((abreast * places.size) / (arrows.length || 1), 0.2, 1);
}

/** @param {View} view @param {Row} row @param {number} index */
function launchOf(view, row, index) {
  const { start, from, lead } = row.slices;
  const [source, target] = [view.lanes.ofRow.get(from[index]), view.lanes.ofRow.get(row.id)];
  return source && target && source !== target
    ? [arrowBetween(view, source, start[index] - lead[index], target, start[index])]
    : [];
}

/** @param {View} view @param {Row} row @param {number} index */
function messageOf(view, row, index) {
  const { start, end, from, to } = row.slices;
  const [source, target] = [view.lanes.ofRow.get(from[index]), view.lanes.ofRow.get(to[index])];
  return source && target ? [arrowBetween(view, source, start[index], target, end[index])] : [];
}

/** The launch arrows of one stream, or null if they are too many to draw. @param {View} view @param {Row} row */
function launchesInSight(view, row) {
  const { start, lead, length } = row.slices;
  const [first, stop] = [row.slices.after(view.start - 1), row.slices.after(view.end)];
  if (stop - first > view.width / PIXELS_PER_LAUNCH) return null;
  const arrows = [];
  for (let i = first; i < Math.min(length, stop + QUEUED_MAX); i++)
    if (i < stop || (start[i] - lead[i] >= view.start && start[i] - lead[i] <= view.end))
      arrows.push(...launchOf(view, row, i));
  return arrows.length > view.width / PIXELS_PER_LAUNCH ? null : arrows;
}

/** The message arrows, or null if they are too many to draw. @param {View} view */
export function messagesInSight(view) {
  const visible = new Set(
    view.visibleLanes
      .flatMap((lane) => (lane.isHeading ? (lane.process?.rows ?? []) : lane.rows))
      .map((row) => row.id),
  );
  const found = [];
  for (const row of view.trace.messages) {
    const { end, from, to } = row.slices;
    for (let [index, stop] = row.slices.between(view.start, view.end); index < stop; index++) {
      if (end[index] < view.start || !(visible.has(from[index]) || visible.has(to[index])))
        continue;
      found.push(...messageOf(view, row, index).map((arrow) => ({ row, index, arrow })));
      if (found.length > view.width / PIXELS_PER_MESSAGE) return null;
    }
  }
  return found;
}

/**
 * For each lane in sight, the share of each column of pixels that the critical path spends there.
 * @param {View} view @param {Row} path
 */
function pathShares(view, path) {
  const { start, end, to } = path.slices;
  const [scale, columns] = [view.pixelsPerNs, view.width - view.left];
  const ofLane = new Map(view.visibleLanes.map((lane) => [lane, new Float32Array(columns + 1)]));
  const ofRow = new Map([...view.lanes.ofRow].map(([id, lane]) => [id, ofLane.get(lane)]));
  for (let [i, stop] = path.slices.between(view.start, view.end); i < stop; i++) {
    const shares = ofRow.get(to[i]);
    const left = Math.max(0, (start[i] - view.start) * scale);
    const right = Math.min(columns, (end[i] - view.start) * scale);
    for (let column = Math.floor(left); shares && column < right; column++)
      shares[column] += Math.min(right, column + 1) - Math.max(left, column);
  }
  return ofLane;
}

/**
 * Underlines the critical path. The line is fainter where the path is in a lane only part of the time.
 * @param {CanvasRenderingContext2D} context @param {View} view @param {Row} path
 */
function paintPath(context, view, path) {
  const yOf = (/** @type {Lane} */ lane) => view.topOf(lane) + lane.height - 3;
  for (const [lane, shares] of pathShares(view, path)) {
    const strengths = shares.map((share) => Math.min(1, Math.ceil(3 * share) / 3));
    for (let from = 0, column = 1; column <= shares.length; column++) {
      if (strengths[column] === strengths[from]) continue;
      context.globalAlpha = strengths[from];
      if (strengths[from]) context.fillRect(view.left + from, yOf(lane), column - from, 2);
      from = column;
    }
  }
  context.globalAlpha = 1;
  const [first, stop] = path.slices.between(view.start, view.end);
  if (stop - first > view.width / PIXELS_PER_STEP) return;
  for (let i = first + 1; i < stop; i++) {
    const [from, to] = [i - 1, i].map((at) => view.lanes.ofRow.get(path.slices.to[at]));
    if (from && to && from !== to)
      context.fillRect(view.xOf(path.slices.start[i]) - 0.5, yOf(from) + 1, 1, yOf(to) - yOf(from));
  }
}

/**
 * @param {CanvasRenderingContext2D} context @param {View} view @param {Palette} palette
 * @returns how many arrows of each kind it has painted, and whether it has left any out
 */
export function paintLinks(context, view, palette) {
  const { shows, selected, trace } = view;
  const streams = view.visibleLanes
    .flatMap((lane) => (lane.isHeading ? [] : lane.rows))
    .filter((row) => row.kind === "stream");
  const launches = shows.launches ? streams.map((row) => launchesInSight(view, row)) : [];
  const messages = shows.messages ? messagesInSight(view) : [];
  const launchArrows = launches.flatMap((arrows) => arrows ?? []);
  const messageArrows = messages?.map(({ arrow }) => arrow) ?? [];
  context.fillStyle = palette.foreground;
  if (shows.path && trace.path) paintPath(context, view, trace.path);
  context.globalAlpha = 0.75 * arrowOpacity(launchArrows, streams.length);
  paintArrows(context, launchArrows, palette.muted, 0.8);
  context.globalAlpha = arrowOpacity(messageArrows, 4);
  paintArrows(context, messageArrows, palette.message, 1.2);
  context.globalAlpha = 1;
  if (selected) {
    const arrowOf = selected.row.kind === "messages" ? messageOf : launchOf;
    paintArrows(context, arrowOf(view, selected.row, selected.index), palette.foreground, 1.6);
  }
  return {
    launches: launchArrows.length,
    messages: messageArrows.length,
    isThinned: !messages || launches.includes(null),
  };
}
