// Volumes. Each comes as one sheet of slices, and all of them show the same slice of the same plane.

const COLUMNS = 8, SLICES = 32, PLANES = 3;
const plane = document.getElementById("plane"), slice = document.getElementById("slice");
const sheets = new WeakMap();

export const isVolume = (picture) => picture.endsWith(".slices.jpeg");

export function viewer(sheet) {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = sheet.naturalWidth / COLUMNS;
  sheets.set(canvas, sheet);
  return canvas;
}

export function drawSlices() {
  const tile = plane.selectedIndex * SLICES + slice.valueAsNumber;
  for (const canvas of document.querySelectorAll(".card canvas")) {
    const side = canvas.width, left = (tile % COLUMNS) * side, top = Math.floor(tile / COLUMNS) * side;
    canvas.getContext("2d").drawImage(sheets.get(canvas), left, top, side, side, 0, 0, side, side);
  }
}

function turn(by) {
  slice.valueAsNumber += by;
  drawSlices();
}

export const sliceKeys = {
  ",": () => turn(-1), ".": () => turn(1), pagedown: () => turn(-1), pageup: () => turn(1),
  p() {
    plane.selectedIndex = (plane.selectedIndex + 1) % PLANES;
    drawSlices();
  },
};

for (const control of [plane, slice]) {
  control.addEventListener("input", drawSlices);
  // After the mouse, the arrow keys go back to answering.
  control.addEventListener("change", () => control.blur());
}
document.getElementById("cards").addEventListener("wheel", (event) => event.ctrlKey || turn(-Math.sign(event.deltaY)));
