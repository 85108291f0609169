// Fills the page.
/** @import {Study} from "./types.js" */
import { bandwidthCard } from "./bandwidth.js";
import { el, fill, part, prose, typedPart } from "./dom.js";
import { Findings } from "./findings.js";
import { idleCard, waitingCard } from "./idle.js";
import { bindKeys } from "./keys.js";
import { matrixCard } from "./matrix.js";
import { showTables } from "./tables.js";
import { Timeline } from "./timeline.js";
import { Trace } from "./trace.js";
import { warpCard } from "./warp.js";
import { plural, tamed } from "./words.js";

/** @param {Study} study */
function showOpening({ opening: [headline, ...rest], warnings, warning_count: count }) {
  document.title = `${tamed(headline)} · warptrace`;
  fill(part("headline"), headline);
  part("headline").title = tamed(headline);
  const lineOf = (/** @type {string} */ text) => {
    const at = text.startsWith("Read from") ? 0 : text.indexOf(": ") + 1;
    return el("li", "", at > 0 && el("b", "", text.slice(0, at)), ...prose(text.slice(at)));
  };
  fill(part("opening"), ...rest.map(lineOf));
  const all =
    count > warnings.length
      ? [...warnings, `\`warptrace report\` has ${plural(count - warnings.length, "more warning")}`]
      : warnings;
  fill(
    part("warnings"),
    ...all.map((text) => el("p", "warning", el("b", "", "Warning: "), ...prose(text))),
  );
}

/** Follows the system's setting until the reader chooses. @param {() => void} changed */
function offerThemes(changed) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const choose = (/** @type {boolean} */ isDark) => {
    dataset.theme = isDark ? "dark" : "light";
    fill(part("theme"), isDark ? "Light" : "Dark");
    changed();
  };
  system.addEventListener("change", () => choose(system.matches));
  part("theme").addEventListener("click", () => choose(dataset.theme !== "dark"));
  bindKeys(document.body, { t: () => part("theme").click() });
  choose(system.matches);
}

function offerHelp() {
  const help = typedPart("help", HTMLDialogElement);
  part("ask").addEventListener("click", () => help.showModal());
  part("close-help").addEventListener("click", () => help.close());
  bindKeys(document.body, { "?": () => help.showModal() });
}

function showPage() {
  /** @type {Study} */
  const study = JSON.parse(part("study-data").textContent ?? "");
  const trace = new Trace(study.wall_ns);
  const timeline = trace.processes.length ? new Timeline(trace) : null;
  if (!timeline)
    fill(
      part("timeline"),
      el("h2", "", "Timeline"),
      el("p", "muted", "This trace has no timed events."),
    );
  offerThemes(() => timeline?.changeTheme());
  offerHelp();
  showOpening(study);
  new Findings(study, timeline);
  const findCause = (/** @type {string} */ cause) => {
    timeline?.search.set(cause);
    timeline?.search.step(1);
    part("timeline").scrollIntoView({ block: "nearest" });
  };
  fill(
    part("charts"),
    idleCard(study, findCause),
    bandwidthCard(study),
    waitingCard(study),
    matrixCard(study),
    warpCard(study),
  );
  showTables(study);
  requestAnimationFrame(
    () => (document.body.dataset.readyMs = String(Math.round(performance.now()))),
  );
}

try {
  showPage();
} catch (error) {
  document.body.prepend(
    el("p", "warning", `This page is damaged, or the browser is older than 2022: ${error}`),
  );
  throw error;
}
