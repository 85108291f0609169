// One real request of a warp: over the sectors that it fetches, or the banks that it meets in.
/** @import {Report, Warp} from "./types.js" */
import { caption, card, chart, chooser, el, svg, svgPath } from "./dom.js";
import { sourceLines } from "./source.js";
import { countWords, joined, placeWords, plural, ratioWords, shareWords } from "./words.js";

const SECTOR_BYTES = 32;
const BANKS = 32;
const WORD_BYTES = 4;
const PICTURE = { width: 416, pitch: 13, lanesTop: 16, memoryTop: 72, memoryHeight: 40 };
const HORIZONTAL_SECTORS_MAX = 8; // sectors whose bytes run from left to right; more have them from top to bottom

/** @param {string} kind @param {number} x @param {number} y @param {number} width @param {number} height */
const block = (kind, x, y, width, height) => svg("rect", { class: kind, x, y, width, height });

/** @param {Warp} warp */
const activeLanes = ({ addresses }) =>
  addresses.flatMap((address, lane) => (address === null ? [] : [{ lane, address }]));

/** Draws the lanes, each with a line to the address that it accesses. @param {Warp} warp @param {(address: number) => number} xOf @param {string} words */
function lanesPicture(warp, xOf, words) {
  const { width, pitch, lanesTop, memoryTop, memoryHeight } = PICTURE;
  const picture = chart(width, memoryTop + memoryHeight + 17, words);
  const [low, middle] = [lanesTop + pitch - 2, (lanesTop + pitch + memoryTop) / 2];
  warp.addresses.forEach((address, lane) => {
    const x = (lane + 0.5) * pitch;
    const kind = address === null ? "empty lane" : "filled lane";
    picture.append(block(kind, lane * pitch + 1, lanesTop, pitch - 2, pitch - 2));
    if (address === null) return;
    const toX = xOf(address);
    picture.append(
      svgPath("wire", `M${x} ${low}C${x} ${middle} ${toX} ${middle} ${toX} ${memoryTop}`),
    );
  });
  picture.append(
    caption(1, 11, "start", "lane 0"),
    caption(width / 2, 11, "middle", "the threads of one warp"),
    caption(width - 1, 11, "end", "lane 31"),
  );
  return picture;
}

/** @param {Warp} warp */
function sectorsFigure(warp) {
  const { width, memoryTop, memoryHeight } = PICTURE;
  const size = warp.bytes_per_lane;
  const addresses = [...new Set(activeLanes(warp).map(({ address }) => address))];
  const sectorOf = (/** @type {number} */ address) => Math.floor(address / SECTOR_BYTES);
  const sectors = [...new Set(addresses.map(sectorOf))].sort((a, b) => a - b);
  const isHorizontal = sectors.length <= HORIZONTAL_SECTORS_MAX;
  const pitch = width / Math.max(sectors.length, 4);
  const inner = pitch - (isHorizontal ? 8 : 4);
  const leftOf = (/** @type {number} */ at) =>
    (width - sectors.length * pitch) / 2 + at * pitch + (pitch - inner) / 2;
  const shareOf = (/** @type {number} */ address) => (address % SECTOR_BYTES) / SECTOR_BYTES;
  const extent = size / SECTOR_BYTES;
  const xOf = (/** @type {number} */ address) =>
    leftOf(sectors.indexOf(sectorOf(address))) +
    inner * (isHorizontal ? shareOf(address) + extent / 2 : 0.5);

  const [used, fetched] = [addresses.length * size, sectors.length * SECTOR_BYTES];
  const words =
    `This warp uses ${plural(used, "byte")}, for which the GPU moves ${plural(sectors.length, "sector")}, or ` +
    `${countWords(fetched)} bytes: ${used < fetched ? shareWords(1 - used / fetched) : "nothing"} is wasted.`;
  const picture = lanesPicture(warp, xOf, words);
  const jumps = sectors.map((sector, at) => at > 0 && sector !== sectors[at - 1] + 1);
  sectors.forEach((_, at) => {
    picture.append(block("wasted sector", leftOf(at), memoryTop, inner, memoryHeight));
    const edge = leftOf(at) - (pitch - inner) / 2;
    if (jumps[at]) picture.append(svgPath("jump", `M${edge} ${memoryTop}v${memoryHeight}`));
  });
  const usedWidth = inner * extent - (inner * extent > 6 ? 0.6 : 0);
  for (const address of addresses) {
    const [left, share] = [leftOf(sectors.indexOf(sectorOf(address))), shareOf(address)];
    picture.append(
      isHorizontal
        ? block("filled", left + inner * share, memoryTop, usedWidth, memoryHeight)
        : block("filled", left, memoryTop + memoryHeight * share, inner, memoryHeight * extent),
    );
  }
  const footing = `sectors of 32 bytes${jumps.includes(true) ? "; a dotted line is a jump in memory" : ""}`;
  picture.append(caption(width / 2, memoryTop + memoryHeight + 13, "middle", footing));
  return { picture, words, key: ["used", "moved, but not used"], waste: "wasted" };
}

/** @param {Warp} warp @param {boolean} isAtomic lanes then take turns even at one word */
function banksFigure(warp, isAtomic) {
  const { width, pitch, memoryTop, memoryHeight } = PICTURE;
  const wordsPerLane = Math.ceil(warp.bytes_per_lane / WORD_BYTES);
  const wanted = activeLanes(warp).flatMap(({ address }) =>
    Array.from({ length: wordsPerLane }, (_, at) => Math.floor(address / WORD_BYTES) + at),
  );
  const served = isAtomic ? wanted : [...new Set(wanted)];
  const counts = Array.from(
    { length: BANKS },
    (_, bank) => served.filter((word) => word % BANKS === bank).length,
  );
  const [most, fair] = [Math.max(...counts), Math.ceil(served.length / BANKS)];
  const words = `A bank gives one word a turn. The busiest is asked for ${plural(most, "word")}, where an even spread would ask for ${fair}.`;
  const xOf = (/** @type {number} */ address) =>
    ((Math.floor(address / WORD_BYTES) % BANKS) + 0.5) * pitch;
  const picture = lanesPicture(warp, xOf, words);
  const first = memoryHeight / Math.max(Math.min(most, 6), fair + 1, 4); // the height of a word that is served at once
  const later = Math.min(first, (memoryHeight - fair * first) / Math.max(1, most - fair));
  counts.forEach((count, bank) => {
    picture.append(block("empty bank", bank * pitch + 1, memoryTop, pitch - 2, memoryHeight));
    for (let turn = 0; turn < count; turn++) {
      const y = memoryTop + Math.min(turn, fair) * first + Math.max(0, turn - fair) * later;
      const [kind, height] = turn < fair ? ["filled", first] : ["clash", later];
      picture.append(block(kind, bank * pitch + 1, y, pitch - 2, height * 0.85));
    }
  });
  picture.append(
    caption(width / 2, memoryTop + memoryHeight + 13, "middle", "the 32 banks of shared memory"),
  );
  return { picture, words, key: ["served at once", "waits its turn"], waste: "clash" };
}

/** @param {Warp} warp @param {boolean} isShared @param {string | undefined} op */
export function warpFigure(warp, isShared, op) {
  if (!activeLanes(warp).length) return null;
  const { picture, words, key, waste } = isShared
    ? banksFigure(warp, op === "atomic")
    : sectorsFigure(warp);
  const items = ["filled", waste].map((kind, at) =>
    el("li", "", svg("svg", { viewBox: "0 0 14 14" }, block(kind, 1, 1, 12, 12)), key[at]),
  );
  return el("figure", "warp", picture, el("ul", "key", ...items), el("figcaption", "", words));
}

/** @param {Report} report */
export function warpCard({ warps }) {
  if (!warps.length) return null;
  const names = warps.map((line) =>
    joined([placeWords(line), `${line.space} ${line.op} in ${line.short_name.slice(0, 60)}`]),
  );
  const parts = chooser("The line to show", names, (index) => {
    const line = warps[index];
    const isShared = line.space === "shared";
    const count = Math.round(100 * (line.sectors_per_request ?? 0)) / 100;
    const each = plural(count, isShared ? "turn" : "sector");
    const excess = ratioWords(line.sectors_over_ideal ?? 1);
    const average =
      `On average this line takes ${each} a request, ${excess === "1" ? "which is" : `${excess} times`} ` +
      `the least possible.${line.pattern ? ` Pattern: ${line.pattern}.` : ""}`;
    return [
      sourceLines(line),
      warpFigure(line.warp, isShared, line.op),
      el("p", "remark", average),
    ];
  });
  const lead = "One recorded request of each line, the most wasteful lines first.";
  return card("warps", "From warp to sectors", lead, ...parts);
}
