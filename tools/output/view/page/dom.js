// Builds elements. All text goes in as text nodes: nothing on this page parses HTML.
import { clamp, escaped } from "./words.js";

/** @typedef {Node | string | null | undefined | false} Child nothing is added for the last three */

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children)
    if (child) parent.append(typeof child === "string" ? escaped(child) : child);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Child[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  fill(element, ...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

/** @param {number} width @param {number} height @param {string} description */
export function chart(width, height, description) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg("svg", { class: "chart", viewBox, role: "img", "aria-label": description });
}

/** @param {string} classes @param {string} d the commands of an SVG path */
export const svgPath = (classes, d) => svg("path", { class: classes, d });

/**
 * A menu, and below it what `show` makes for the chosen item.
 * @param {string} label @param {string[]} names @param {(index: number) => Child[]} show
 */
export function chooser(label, names, show) {
  const menu = el("select", "", ...names.map((name) => el("option", "", name)));
  const holder = el("div", "", ...show(0));
  menu.setAttribute("aria-label", label);
  menu.addEventListener("change", () => fill(holder, ...show(menu.selectedIndex)));
  return [menu, holder];
}

/** @param {number} x @param {number} y @param {string} anchor @param {string} text @param {string} [classes] */
export function caption(x, y, anchor, text, classes = "") {
  return svg("text", { x, y, "text-anchor": anchor, class: classes }, text);
}

/** @param {string} id @param {string} title @param {string} lead @param {Child[]} children */
export function card(id, title, lead, ...children) {
  const section = el("section", "card", el("h2", "", title), el("p", "lead", lead), ...children);
  section.id = id;
  return section;
}

/**
 * @template {Element} Kind
 * @param {string} id @param {new () => Kind} kind
 */
export function typedPart(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page lacks ${id}`);
  return element;
}

/** @param {string} id */
export const part = (id) => typedPart(id, HTMLElement);

/** Turns what a text has in `backquotes` into code elements. @param {string} text */
export function prose(text) {
  return text
    .split(/(`[^`]+`)/)
    .map((piece, at) => (at % 2 ? el("code", "", piece.slice(1, -1)) : piece));
}

/** Shows lines beside the pointer, or hides the tooltip if there are none. @param {MouseEvent} event @param {string[]} lines */
export function showTooltip(event, lines) {
  const tooltip = part("tooltip");
  tooltip.hidden = !lines.length;
  if (tooltip.hidden) return;
  const shown = lines.map((line) => (line.length > 200 ? `${line.slice(0, 200)}…` : line));
  fill(tooltip, ...shown.map((line) => el("div", "", line)));
  tooltip.style.left = "0";
  const isLow = event.clientY + 20 + tooltip.offsetHeight > innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${event.clientY + (isLow ? -10 - tooltip.offsetHeight : 18)}px`;
}

/** @param {SVGElement | HTMLElement} element @param {(event: MouseEvent) => string[]} linesAt */
export function explainOnHover(element, linesAt) {
  /** @type {GlobalEventHandlers} */
  const target = element;
  target.addEventListener("pointermove", (event) => showTooltip(event, linesAt(event)));
  target.addEventListener("pointerleave", (event) => showTooltip(event, []));
}

/** Clears a canvas, and returns a context that paints in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser has no canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}
