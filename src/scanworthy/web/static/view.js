// Zoom, position, brightness and contrast: one setting for all the pictures, kept between questions.

const cards = document.getElementById("cards");
const sliders = Object.fromEntries(["zoom", "brightness", "contrast"].map((id) => [id, document.getElementById(id)]));
let x = 0, y = 0, exactZoom = 1;

export const zoom = () => sliders.zoom.valueAsNumber;
export const picture = () => Object.fromEntries(Object.entries(sliders).map(([name, slider]) => [name, slider.valueAsNumber]));

function apply(detail) {
  const reach = (1 - 1 / zoom()) / 2;
  [x, y] = [x, y].map((value) => Math.max(-reach, Math.min(reach, value)));
  for (const [name, slider] of Object.entries(sliders)) cards.style.setProperty(`--${name}`, slider.value);
  cards.style.setProperty("--x", `${100 * x}%`);
  cards.style.setProperty("--y", `${100 * y}%`);
  document.dispatchEvent(new CustomEvent("viewchange", { detail }));
}

/** By a share of what is in view. */
export function pan(across, down) {
  x += across / zoom();
  y += down / zoom();
  apply();
}

/** The point of the page at `left` and `top` stays where it is. */
export function zoomBy(factor, left, top) {
  const box = document.elementFromPoint(left, top)?.closest(".card")?.getBoundingClientRect(), before = zoom();
  // The slider rounds, which would swallow small steps.
  exactZoom = Math.max(1, Math.min(sliders.zoom.max, (Math.abs(exactZoom - before) < 0.05 ? exactZoom : before) * factor));
  sliders.zoom.valueAsNumber = exactZoom;
  if (box) {
    x += ((left - box.left) / box.width - 0.5) * (1 / zoom() - 1 / before);
    y += ((top - box.top) / box.height - 0.5) * (1 / zoom() - 1 / before);
  }
  apply();
}

function nudge(name, step) {
  sliders[name].valueAsNumber += step;
  apply({ aroundCursor: name === "zoom" });
}

export function reset() {
  for (const slider of Object.values(sliders)) slider.value = 1;
  apply();
}

export const viewKeys = {
  "+": () => nudge("zoom", 0.5), "=": () => nudge("zoom", 0.5), "-": () => nudge("zoom", -0.5),
  b: () => nudge("brightness", -0.1), n: () => nudge("brightness", 0.1),
  c: () => nudge("contrast", -0.1), v: () => nudge("contrast", 0.1),
};

for (const [name, slider] of Object.entries(sliders)) {
  slider.addEventListener("input", () => apply({ aroundCursor: name === "zoom" }));
}
document.getElementById("reset").addEventListener("click", reset);
cards.addEventListener("wheel", (event) => {
  if (event.target.closest(".scrolling")) return;
  event.preventDefault();
  // In proportion, since a touchpad sends many small turns.
  const turn = Math.max(-1, Math.min(1, event.deltaMode ? event.deltaY : event.deltaY / 40));
  zoomBy(1.15 ** -turn, event.clientX, event.clientY);
}, { passive: false });
apply();
// Or Enter would press that button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
