// The communication matrix: what each rank sends to each other.
/** @import {Matrix, Report} from "./types.js" */
import { caption, card, chart, chooser, explainOnHover, svg } from "./dom.js";
import { byteWords, countWords, plural } from "./words.js";

const GRID = { left: 70, top: 34, side: 260, width: 480, height: 300 };
const LEVELS = 6;
const NUMBERED_MAX = 6; // cells on a side
const MEASURES = /** @type {const} */ ([
  { name: "bytes", at: 3, words: byteWords },
  { name: "messages", at: 2, words: countWords },
]);

/** @param {number} level from 1 */
const shadeOf = (level) => ({ class: "shaded", "fill-opacity": 0.12 + (0.88 * level) / LEVELS });

/** @param {Matrix} matrix @param {number} index of a cell on either side */
function ranksOfCell({ ranks, block }, index) {
  return block > 1
    ? `ranks ${index * block}-${Math.min(ranks, (index + 1) * block) - 1}`
    : `rank ${index}`;
}

/** @param {SVGElement} plot @param {Matrix} matrix @param {number} count of cells on a side */
function addAxes(plot, matrix, count) {
  const { left, top, side } = GRID;
  const every = 2 ** Math.max(0, Math.ceil(Math.log2(count / 8)));
  for (let index = 0; index < count; index += every) {
    const [middle, rank] = [((index + 0.5) * side) / count, String(index * matrix.block)];
    plot.append(
      caption(left + middle, top - 5, "middle", rank),
      caption(left - 6, top + middle + 4, "end", rank),
    );
  }
  const sender = caption(0, 0, "middle", "from rank");
  sender.setAttribute("transform", `translate(${left - 38} ${top + side / 2}) rotate(-90)`);
  plot.append(caption(left + side / 2, 11, "middle", "to rank"), sender);
}

/** @param {Matrix} matrix @param {(typeof MEASURES)[number]} measure */
function matrixPlot(matrix, { name, at, words }) {
  const { left, top, side } = GRID;
  const count = Math.ceil(matrix.ranks / matrix.block);
  const size = side / count;
  const inner = size - (size > 6 ? 1 : 0);
  const most = matrix.cells.reduce((largest, cell) => Math.max(largest, cell[at]), 1);
  const levelOf = (/** @type {number} */ value) => Math.max(1, Math.ceil((LEVELS * value) / most));
  const plot = chart(
    GRID.width,
    GRID.height,
    `The ${name} that each rank sends to each other. A table under All numbers has the largest.`,
  );
  const ground = svg("rect", { class: "empty", x: left, y: top, width: side, height: side });
  plot.append(ground);
  for (let level = 1; level <= LEVELS; level++) {
    const own = matrix.cells.filter((cell) => levelOf(cell[at]) === level);
    const d = own
      .map(([from, to]) => `M${left + to * size} ${top + from * size}h${inner}v${inner}h${-inner}z`)
      .join("");
    const [y, limit] = [top + (LEVELS - level) * 20, Math.floor((most * level) / LEVELS)];
    plot.append(
      svg("path", { ...shadeOf(level), d }),
      svg("rect", { ...shadeOf(level), x: left + side + 18, y, width: 14, height: 19 }),
      caption(left + side + 38, y + 13, "start", `up to ${words(limit)}`),
    );
  }
  for (const cell of count <= NUMBERED_MAX ? matrix.cells : []) {
    const textClass = levelOf(cell[at]) > (2 * LEVELS) / 3 ? "reversed" : "strong";
    const [x, y] = [left + (cell[1] + 0.5) * size, top + (cell[0] + 0.5) * size + 4];
    plot.append(caption(x, y, "middle", words(cell[at]), textClass));
  }
  addAxes(plot, matrix, count);
  explainOnHover(plot, ({ clientX, clientY }) => {
    const box = ground.getBoundingClientRect();
    const [from, to] = [(clientY - box.top) / box.height, (clientX - box.left) / box.width].map(
      (share) => Math.floor(share * count),
    );
    const cell = matrix.cells.find((one) => one[0] === from && one[1] === to);
    const title = `From ${ranksOfCell(matrix, from)} to ${ranksOfCell(matrix, to)}`;
    return cell ? [title, `${plural(cell[2], "message")}, ${byteWords(cell[3])}`] : [];
  });
  return plot;
}

/** @param {Report} report */
export function matrixCard({ matrix }) {
  if (!matrix.cells.length) return null;
  const names = MEASURES.map(({ name }) => name);
  const parts = chooser("What the matrix counts", names, (at) => [
    matrixPlot(matrix, MEASURES[at]),
  ]);
  const blocks =
    matrix.block > 1
      ? ` Aggregated: a cell sums ${matrix.block} senders and ${matrix.block} receivers.`
      : "";
  const lead = `Point-to-point messages over the whole run.${blocks}`;
  return card("matrix", "Communication matrix", lead, ...parts);
}
