// Three linked planes of each volume on a page. All the volumes share one view, so that like is compared with like.

import { coloursOf, cut, greys, indexAt, layersOf, otherAxes, span } from "./scene.js";
import { picture } from "./view.js";

const PLANES = ["sagittal", "coronal", "axial"], SIDES = [["P", "A"], ["L", "R"], ["L", "R"]];
const WHEEL_STEP = 40;
// `offset` is the cursor and `focus` the middle of a zoomed view, in mm from each scan's own centre.
const view = { offset: [0, 0, 0], focus: [0, 0, 0], axis: 2, air: false, cross: true, overlay: "" };
const scenes = new WeakMap(), placings = new WeakMap();
const viewers = () => [...document.querySelectorAll(".viewer")];
const resizing = new ResizeObserver(() => drawSoon());
let pending = 0, wheeled = 0;

export function createViewer(scene) {
  const viewer = Object.assign(document.createElement("div"), { className: "viewer" });
  const planes = viewer.appendChild(document.createElement("div"));
  for (const axis of [2, 1, 0]) {
    const pane = planes.appendChild(document.createElement("figure"));
    pane.dataset.axis = axis;
    pane.append(document.createElement("canvas"), document.createElement("figcaption"));
    listen(pane, scene, axis);
  }
  scenes.set(viewer, scene);
  return viewer;
}

/** Call it once new viewers are in the page. */
export function showViewers(changes = {}) {
  resizing.disconnect();
  for (const viewer of viewers()) resizing.observe(viewer);
  Object.assign(view, changes);
  draw();
}

export function changeView(changes) {
  Object.assign(view, changes);
  drawSoon();
}

export function placeOf(scene, { point_mm, axis }) {
  const offset = point_mm.map((mm, index) => mm - scene.facts.centre_mm[index]);
  return { offset, focus: [...offset], axis };
}

function drawSoon() {
  pending ||= requestAnimationFrame(draw);
}

function draw() {
  cancelAnimationFrame(pending);
  pending = 0;
  const colours = greys({ ...picture(), air: view.air });
  for (const viewer of viewers()) {
    const panes = [...viewer.querySelectorAll("figure")];
    for (const pane of panes) pane.classList.toggle("main", Number(pane.dataset.axis) === view.axis);
    for (const pane of panes) drawPane(pane, scenes.get(viewer), Number(pane.dataset.axis), colours);
  }
  for (const name of ["air", "cross"]) document.getElementById(name)?.setAttribute("aria-pressed", view[name]);
}

function drawPane(pane, scene, axis, colours) {
  const [canvas, caption] = pane.children, { zoom } = picture(), [scan] = layersOf(scene, "scan", axis);
  const width = Math.round(pane.clientWidth * devicePixelRatio), height = Math.round(pane.clientHeight * devicePixelRatio);
  if (!width || !height) return;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const axes = otherAxes(axis), spans = axes.map((other) => span(scan, other)), centre = scene.facts.centre_mm;
  const scale = zoom * Math.min(width / (spans[0][1] - spans[0][0]), height / (spans[1][1] - spans[1][0]));
  // As near to the focus as leaves no more of the pane empty than need be.
  const middle = spans.map(([low, high], index) => {
    const room = Math.max(0, (high - low - [width, height][index] / scale) / 2), half = (low + high) / 2;
    return Math.max(half - room, Math.min(half + room, centre[axes[index]] + view.focus[axes[index]]));
  });
  const x = (mm) => width / 2 + (mm - middle[0]) * scale, y = (mm) => height / 2 - (mm - middle[1]) * scale;
  const cursor = view.offset.map((mm, index) => mm + centre[index]), pen = canvas.getContext("2d");
  const index = Math.max(0, Math.min(scan.shape[axis] - 1, indexAt(scan, axis, cursor[axis])));
  const depth = scan.first_mm[axis] + index * scan.step_mm[axis];
  placings.set(pane, { middle, mmPerPixel: devicePixelRatio / scale });

  pen.clearRect(0, 0, width, height);
  for (const layer of [scan, ...layersOf(scene, view.overlay, axis)]) {
    const plane = cut(layer, axis, depth, layer === scan ? colours : coloursOf(layer.name));
    const [[left, right], [bottom, top]] = axes.map((other) => span(layer, other));
    if (plane) pen.drawImage(plane, x(left), y(top), (right - left) * scale, (top - bottom) * scale);
  }
  if (view.cross) {
    // Only at the edges, so that it hides nothing of the brain.
    const [across, down] = [x(cursor[axes[0]]), y(cursor[axes[1]])], length = Math.min(width, height) / 14, thick = devicePixelRatio;
    pen.fillStyle = "#8ec5ff";
    for (const left of [0, width - length]) pen.fillRect(left, down, length, thick);
    for (const top of [0, height - length]) pen.fillRect(across, top, thick, length);
  }
  caption.textContent = `${PLANES[axis]} ${index + 1} of ${scan.shape[axis]} · ${SIDES[axis].join("→")}`;
}

/** By one slice of the finest scan, and no further than any of them reaches. */
function turn(axis, by) {
  const reaches = viewers().map((viewer) => {
    const scene = scenes.get(viewer), [scan] = layersOf(scene, "scan", axis);
    const first = scan.first_mm[axis] - scene.facts.centre_mm[axis], step = scan.step_mm[axis];
    return { first, step, last: first + step * (scan.shape[axis] - 1) };
  });
  if (!reaches.length) return;
  const { first, step } = reaches.reduce((a, b) => (b.step < a.step ? b : a));
  const next = first + step * (Math.round((view.offset[axis] - first) / step) + by);
  view.offset[axis] = Math.max(Math.min(...reaches.map((r) => r.first)), Math.min(Math.max(...reaches.map((r) => r.last)), next));
  drawSoon();
}

function listen(pane, scene, axis) {
  const axes = otherAxes(axis);
  function pointed(event) {
    const box = pane.getBoundingClientRect(), { middle, mmPerPixel } = placings.get(pane);
    const from = [event.clientX - box.left - box.width / 2, box.top + box.height / 2 - event.clientY];
    return axes.map((other, index) => middle[index] + from[index] * mmPerPixel - scene.facts.centre_mm[other]);
  }
  function drag(event) {
    if (!pane.hasPointerCapture(event.pointerId)) return;
    const { middle, mmPerPixel } = placings.get(pane);
    axes.forEach((other, index) => {
      const moved = [event.movementX, -event.movementY][index] * mmPerPixel;
      if (event.shiftKey || event.buttons !== 1) view.focus[other] = (middle[index] -= moved) - scene.facts.centre_mm[other];
      else view.offset[other] = pointed(event)[index];
    });
    drawSoon();
  }
  pane.addEventListener("pointerdown", (event) => {
    event.stopPropagation(); // Looking at a scan never picks it.
    pane.setPointerCapture(event.pointerId);
    drag(event);
  });
  pane.addEventListener("pointermove", drag);
  pane.addEventListener("contextmenu", (event) => event.preventDefault());
  pane.addEventListener("dblclick", () => changeView({ axis }));
  pane.addEventListener("wheel", (event) => {
    if (event.ctrlKey) return picture().zoom === 1 && axes.forEach((other, index) => (view.focus[other] = pointed(event)[index]));
    event.preventDefault();
    event.stopPropagation();
    // A touchpad sends many small turns, and a mouse one large one.
    wheeled += event.deltaMode ? WHEEL_STEP * event.deltaY : event.deltaY;
    if (Math.abs(wheeled) < WHEEL_STEP) return;
    turn(axis, -Math.sign(wheeled));
    wheeled = 0;
  }, { passive: false });
}

const by = (slices) => () => turn(view.axis, slices);
export const viewerKeys = {
  ",": by(-1), ".": by(1), pagedown: by(-5), pageup: by(5),
  p: () => changeView({ axis: (view.axis + 2) % 3 }),
  g: () => changeView({ air: !view.air }),
  h: () => changeView({ cross: !view.cross }),
};

for (const [id, key] of Object.entries({ plane: "p", air: "g", cross: "h" })) {
  document.getElementById(id).addEventListener("click", viewerKeys[key]);
}
document.getElementById("reset").addEventListener("click", () => changeView({ air: false }));
document.addEventListener("viewchange", ({ detail }) => {
  if (detail?.aroundCursor) view.focus = [...view.offset];
  drawSoon();
});
