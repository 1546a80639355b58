// The pictures of one question, and putting them in order by picking or dragging.

import { loadScene } from "./scene.js";
import { pan, zoom } from "./view.js";
import { createViewer, showViewers } from "./viewer.js";

const DRAG_PIXELS = 8;
const area = document.getElementById("cards");
let placed = 0, drag = null, onPick = () => {}, onChange = () => {};

const isVolume = (picture) => picture.endsWith(".slices.jpeg");
export const order = () => [...area.children].map((card) => card.dataset.picture);
export const touched = () => placed > 0;

export function listen(pick, change) {
  [onPick, onChange] = [pick, change];
}

/** Resolves once every picture is ready to paint, so that none is judged half loaded. */
export async function prepare(pictures, urlOf) {
  return Promise.all(pictures.map(async (picture) => {
    const card = document.createElement("div"), url = urlOf(picture);
    card.className = "card";
    card.dataset.picture = picture;
    card.append(isVolume(picture) ? createViewer(await loadScene(`${url}/scene`)) : await loadImage(url), document.createElement("b"));
    return card;
  }));
}

async function loadImage(src) {
  const image = Object.assign(new Image(), { alt: "A picture to judge", src });
  await image.decode();
  return image;
}

export function show(cards) {
  area.style.setProperty("--columns", Math.ceil(Math.sqrt(cards.length)) + (cards.length === 3));
  area.replaceChildren(...cards);
  document.body.classList.toggle("volumes", cards.some((card) => isVolume(card.dataset.picture)));
  drag = null;
  startAgain();
  showViewers();
}

export function startAgain() {
  placed = 0;
  label();
}

/** Make the card at `index` the best of those not yet placed. Picking a placed one reopens it and the rest. */
export function place(index) {
  if (index >= area.children.length) return;
  if (index < placed) {
    placed = index;
  } else {
    // A swap, so that the others stay where the eye left them.
    const cards = [...area.children];
    [cards[placed], cards[index]] = [cards[index], cards[placed]];
    area.replaceChildren(...cards);
    placed += placed === cards.length - 2 ? 2 : 1;
  }
  label();
}

function label() {
  [...area.children].forEach((card, index, all) => {
    card.classList.toggle("placed", index < placed);
    card.lastChild.textContent = index === 0 ? "1 · best" : index === all.length - 1 ? `${index + 1} · worst` : index + 1;
  });
  onChange();
}

const indexOf = (card) => [...area.children].indexOf(card);

area.addEventListener("pointerdown", (event) => {
  const card = event.target.closest(".card");
  if (!card || event.button !== 0 || !event.isPrimary) return;
  drag = { card, x: event.clientX, y: event.clientY, moved: false };
  area.setPointerCapture(event.pointerId);
});

area.addEventListener("pointermove", (event) => {
  if (!drag || !event.isPrimary) return;
  const across = event.clientX - drag.x, down = event.clientY - drag.y;
  if (!drag.moved && Math.hypot(across, down) < DRAG_PIXELS) return;
  Object.assign(drag, { x: event.clientX, y: event.clientY, moved: true });
  if (zoom() > 1 && !isVolume(drag.card.dataset.picture)) return pan(across / drag.card.clientWidth, down / drag.card.clientHeight);
  if (area.children.length < 3) return;
  drag.card.classList.add("dragged");
  const over = document.elementFromPoint(event.clientX, event.clientY)?.closest(".card");
  if (over && over !== drag.card) {
    over[indexOf(over) < indexOf(drag.card) ? "before" : "after"](drag.card);
    placed = area.children.length;
    label();
  }
});

for (const type of ["pointerup", "pointercancel"]) {
  area.addEventListener(type, () => {
    const ended = drag;
    drag = null;
    ended?.card.classList.remove("dragged");
    if (ended && !ended.moved && type === "pointerup") onPick(indexOf(ended.card));
  });
}
