// A volume and its maps, as images/volumes/scene.py packs them, and cutting planes from them.

import { Refusal } from "./request.js";

const HEADROOM = 1.6;
const HEAT = [[120, 20, 130], [225, 60, 60], [255, 160, 20], [255, 250, 170]], TINT = [40, 200, 255];

export async function loadScene(url, signal) {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Refusal((await response.json().catch(() => ({}))).detail ?? response.statusText, response.status);
  const data = await response.arrayBuffer();
  let start = 4 + new DataView(data).getUint32(0, true);
  const scene = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, start - 4)));
  for (const layer of scene.layers) {
    let count = 1;
    layer.strides = [];
    for (const axis of layer.order.toReversed()) [layer.strides[axis], count] = [count, count * layer.shape[axis]];
    layer.values = new Uint8Array(data, start, count);
    start += count;
  }
  return scene;
}

export const layersOf = (scene, name, axis) => scene.layers.filter((layer) => layer.name === name && (layer.axis ?? axis) === axis);
export const overlayNames = (scene) => [...new Set(scene.layers.map((layer) => layer.name))].filter((name) => name !== "scan");
export const otherAxes = (axis) => [0, 1, 2].filter((other) => other !== axis);
export const indexAt = (layer, axis, mm) => Math.round((mm - layer.first_mm[axis]) / layer.step_mm[axis]);
/** Where a layer starts and ends along an axis, to the edges of its voxels. */
export const span = (layer, axis) => [-0.5, layer.shape[axis] - 0.5].map((index) => layer.first_mm[axis] + index * layer.step_mm[axis]);

/** `colourOf` takes a share of 1 and gives red, green, blue and opacity. */
function palette(colourOf) {
  return new Uint32Array(Uint8ClampedArray.from({ length: 1024 }, (_, at) => colourOf((at >> 2) / 255)[at & 3]).buffer);
}

export function greys({ brightness, contrast, air }) {
  return palette((share) => {
    const signal = share * share * HEADROOM * brightness;
    const grey = 255 * (((air ? Math.sqrt(signal / 0.25) : signal ** 0.9) - 0.5) * contrast + 0.5);
    return [grey, grey, grey, 255];
  });
}

const heat = palette((share) => {
  const at = Math.min(2, Math.floor(3 * share)), part = 3 * share - at;
  return [...HEAT[at].map((value, index) => value + part * (HEAT[at + 1][index] - value)), 255 * Math.min(0.7, 3 * (share - 0.1))];
});
const tint = palette((share) => [...TINT, share > 0.5 ? 110 : 0]);
export const coloursOf = (name) => (["grey matter", "missing brain"].includes(name) ? tint : heat);

const scratch = document.createElement("canvas");

/** A plane as a canvas, with its top row first; or null if the layer does not reach it. The next cut reuses the canvas. */
export function cut(layer, axis, mm, colours) {
  const index = indexAt(layer, axis, mm), [across, up] = otherAxes(axis);
  if (index < 0 || index >= layer.shape[axis]) return null;
  const width = layer.shape[across], height = layer.shape[up], { values, strides } = layer, step = strides[across];
  const image = new ImageData(width, height), pixels = new Uint32Array(image.data.buffer);
  for (let row = 0, to = 0; row < height; row++) {
    let from = index * strides[axis] + (height - 1 - row) * strides[up];
    for (let column = 0; column < width; column++, from += step) pixels[to++] = colours[values[from]];
  }
  Object.assign(scratch, { width, height }).getContext("2d").putImageData(image, 0, 0);
  return scratch;
}
