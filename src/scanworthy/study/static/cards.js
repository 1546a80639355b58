// The pictures of one question, and putting them in order by picking or dragging.

import { isClip } from "./clips.js";
import { watchGestures } from "./gestures.js";
import { loadScene } from "./scene.js";
import { pan, zoom } from "./view.js";
import { createViewer, showViewers } from "./viewer.js";

const LOADING_MS = 15000, DOUBLE_CLICK_MS = 600;
const area = document.getElementById("cards");
// `shown` is by each card's number, which stays with its picture. `picked` is best first.
let shown = [], picked = [], pickedAt = 0, onPick = () => {}, onChange = () => {};

export const isVolume = (picture) => picture.endsWith(".slices.jpeg");
const namesOf = (cards) => cards.map((card) => card.dataset.picture);
const unpicked = () => [...area.children].filter((card) => !picked.includes(card));
export const pictures = () => namesOf(shown);
export const started = () => picked.length > 0;
/** Null until every picture has its place, which for the last follows from the others'. */
export const order = () => (unpicked().length > 1 ? null : namesOf([...picked, ...unpicked()]));
export const clipImages = () => shown.filter((card) => isClip(card.dataset.picture)).map((card) => card.firstChild);

export function listen(pick, change) {
  [onPick, onChange] = [pick, change];
}

/** Resolves once every picture is ready to paint, so that none is judged half loaded. */
export async function prepare(names, urlOf) {
  const stalled = new Promise((_, reject) => setTimeout(reject, LOADING_MS, new Error("It took too long.")));
  return Promise.race([stalled, Promise.all(names.map(async (picture, index) => {
    const card = Object.assign(document.createElement("div"), { className: "card" }), url = urlOf(picture);
    card.dataset.picture = picture;
    card.append(
      isVolume(picture) ? createViewer(await loadScene(`${url}/scene`)) : await loadImage(url),
      Object.assign(document.createElement("i"), { textContent: index + 1 }),
      document.createElement("b"),
    );
    return card;
  }))]);
}

async function loadImage(src) {
  const image = Object.assign(new Image(), { alt: "A picture to judge", src });
  await image.decode();
  return image;
}

export function show(cards) {
  area.style.setProperty("--columns", Math.ceil(Math.sqrt(cards.length)) + (cards.length === 3));
  area.replaceChildren(...(shown = cards));
  document.body.classList.toggle("volumes", pictures().some(isVolume));
  document.body.classList.toggle("clips", pictures().some(isClip));
  keep(0);
  showViewers();
}

/** The first `count` picks; counted from the end if it is negative. */
export function keep(count) {
  picked = picked.slice(0, count);
  label();
}

/** Give the card with this number, from 0, the next place. */
export function place(number) {
  if (!shown[number] || picked.includes(shown[number])) return;
  picked.push(shown[number]);
  pickedAt = performance.now();
  label();
}

function label() {
  const placed = order() ? [...picked, ...unpicked()] : picked;
  for (const card of shown) {
    const index = placed.indexOf(card);
    card.classList.toggle("placed", index >= 0);
    card.lastChild.textContent = index === shown.length - 1 ? "worst" : `${["", "2nd ", "3rd "][index] ?? `${index + 1}th `}best`;
  }
  onChange();
}

function tap(card) {
  if (!picked.includes(card)) onPick(shown.indexOf(card));
  else if (performance.now() - pickedAt > DOUBLE_CLICK_MS) keep(picked.indexOf(card));
}

function drag(card, across, down) {
  if (zoom() > 1 && !isVolume(card.dataset.picture)) return pan(across / card.clientWidth, down / card.clientHeight);
  if (shown.length > 2) card.classList.add("dragged");
}

/** A card that is dropped on another takes its place in the order, and the cards line up in that order. */
function release(card, event) {
  const over = event && card.classList.contains("dragged") && document.elementFromPoint(event.clientX, event.clientY)?.closest(".card");
  card.classList.remove("dragged");
  if (!over || over === card || !card.isConnected) return;
  picked = [...picked, ...unpicked()];
  const to = picked.indexOf(over);
  picked.splice(picked.indexOf(card), 1);
  picked.splice(to, 0, card);
  area.replaceChildren(...picked);
  label();
}

watchGestures(area, { tap, drag, release });
