// Pausing and stepping. A clip plays as an animated picture, and its single frames are fetched at the first pause.

import { request } from "./request.js";

const button = document.getElementById("pause"), slider = document.getElementById("frame");
let clips = [], paused = false, onProblem = () => {};

export const isClip = (picture) => picture.endsWith(".webp");

export function showClips(images, problem) {
  clips = images.map((image) => ({ image, url: image.src, startedAt: performance.now(), at: 0 }));
  onProblem = problem;
  paused = false;
  label();
}

async function pause() {
  const own = clips, now = performance.now();
  try {
    await Promise.all(own.map(async (clip) => (clip.frames ??= await request(`${clip.url}/frames`))));
  } catch (error) {
    return onProblem(`The clips could not be paused. ${error.message}`);
  }
  if (own !== clips || paused) return;
  for (const clip of clips) {
    const elapsed = (now - clip.startedAt) % (clip.frames.at(-1).until_ms || 1);
    clip.at = Math.max(0, clip.frames.findIndex((frame) => frame.until_ms > elapsed));
  }
  paused = true;
}

/** Pause if need be, and move each clip to the frame that `next` gives. */
async function go(next) {
  if (clips.length && !paused) await pause();
  if (!paused) return;
  for (const clip of clips) {
    clip.at = (next(clip) + clip.frames.length) % clip.frames.length;
    clip.image.src = clip.frames[clip.at].url;
  }
  label();
}

function toggle() {
  if (!paused) return go((clip) => clip.at);
  for (const clip of clips) [clip.image.src, clip.startedAt] = [clip.url, performance.now()];
  paused = false;
  label();
}

function label() {
  button.setAttribute("aria-pressed", paused);
  slider.value = paused ? clips[0].at / (clips[0].frames.length - 1 || 1) : 0;
}

export const clipKeys = { " ": toggle, ",": () => go((clip) => clip.at - 1), ".": () => go((clip) => clip.at + 1) };

for (const [id, key] of Object.entries({ pause: " ", earlier: ",", later: "." })) {
  document.getElementById(id).addEventListener("click", clipKeys[key]);
}
slider.addEventListener("input", () => {
  const share = slider.valueAsNumber;
  go((clip) => Math.round(share * (clip.frames.length - 1)));
});
