// The panel beside the viewer: what the check found, where, and the scan's numbers among its peers'.

import { overlayNames } from "./scene.js";
import { changeView, placeOf } from "./viewer.js";

const $ = (id) => document.getElementById(id);
export const element = (tag, fields = {}, ...children) => {
  const made = Object.assign(document.createElement(tag), fields);
  made.append(...children);
  return made;
};
let scene = null, place = 0;

/** Returns the view that the scan opens on. */
export function showFacts(facts, shown) {
  [scene, place] = [shown, 0];
  Object.assign($("verdict"), { textContent: facts.verdict, className: `verdict ${facts.verdict}` });
  $("path").textContent = [facts.path, facts.series, facts.site].filter(Boolean).join(" · ");
  $("reason").textContent = facts.reason || "No artefact reaches the visible level.";
  $("unusual").textContent = [
    facts.protocol_deviation && `Protocol: ${facts.protocol_deviation}.`,
    facts.outlier && `An outlier in ${facts.outlier.replaceAll(" ", ", ")}.`,
  ].filter(Boolean).join(" ");
  $("measures").replaceChildren(...facts.measures.map(measureRow));
  $("legend").hidden = !facts.measures.length;
  $("legend").lastChild.textContent = facts.measures.some(({ usual }) => usual)
    ? `The blue band holds 90% of ${facts.site ? "this site's" : "the"} ${facts.contrast ?? ""} scans.` : "There are too few like scans for a usual range.";
  $("protocol").textContent = [facts.contrast, facts.processing, ...Object.entries(facts.protocol).map((pair) => pair.join(" "))].filter(Boolean).join(" · ");
  $("dark").textContent = scene?.facts.dark.length ? `Dark maps of variance, left out: ${scene.facts.dark.join(", ")}.` : "";
  const places = scene?.facts.places ?? [];
  $("places").replaceChildren(...places.map(({ label }, index) => element("button", { textContent: label, onclick: () => goTo(index) })));
  $("overlay").replaceChildren(new Option("No overlay", ""), ...(scene ? overlayNames(scene) : []).map((name) => new Option(name)));
  $("overlay").value = places[0]?.label === "missing brain" ? "missing brain" : "";
  markPlace();
  return scene && { ...placeOf(scene, places[0] ?? { point_mm: scene.facts.centre_mm, axis: scene.facts.axis }), overlay: $("overlay").value };
}

function measureRow({ name, value, limits, usual }) {
  const [low, high] = limits.length ? [0, 1] : [Math.min(value, ...(usual ?? [])), Math.max(value, ...(usual ?? []))];
  const room = limits.length ? 0 : 0.3 * (high - low) || 1, percent = (at) => (100 * (at - low + room)) / (high - low + 2 * room);
  function mark(className, from, to) {
    const made = element("i", { className });
    Object.assign(made.style, { left: `${percent(from)}%`, width: to === undefined ? "" : `${percent(to) - percent(from)}%` });
    return made;
  }
  const marks = [...(usual ? [mark("usual", usual[0], usual[2])] : []), ...limits.map((at, index) => mark(["review", "fail"][index], at))];
  const gauge = marks.length ? element("div", { className: "gauge" }, ...marks, mark("value", value)) : "";
  const beyond = limits.filter((at) => (name === "quality" ? value < at : value >= at)).length;
  const text = (number) => (limits.length ? number.toFixed(2) : String(Number(number.toPrecision(3))));
  const title = [limits.length && `Limits: ${limits.map(text).join(", ")}.`, usual && `Usually ${text(usual[0])} to ${text(usual[2])}.`];
  const cells = [name, text(value), gauge].map((content) => element("td", {}, content));
  return element("tr", { className: ["", "review", "fail"][beyond], title: title.filter(Boolean).join(" ") }, ...cells);
}

function markPlace() {
  [...$("places").children].forEach((button, index) => button.setAttribute("aria-pressed", index === place));
}

function goTo(index) {
  if (!scene?.facts.places.length) return;
  place = index % scene.facts.places.length;
  markPlace();
  changeView(placeOf(scene, scene.facts.places[place]));
}

export const factKeys = {
  f: () => goTo(place + 1),
  o() {
    $("overlay").selectedIndex = ($("overlay").selectedIndex + 1) % $("overlay").length;
    changeView({ overlay: $("overlay").value });
  },
};

$("reset").addEventListener("click", () => changeView({ overlay: ($("overlay").value = "") }));
$("overlay").addEventListener("change", () => changeView({ overlay: $("overlay").value }));
