// Telling a tap from every other thing that a hand does. Only a tap can answer.

import { pan, zoomBy } from "./view.js";

const DRAG_PIXELS = 8, LONGEST_TAP_MS = 500, AFTER_FOCUS_MS = 250;

/** Calls `tap(card)`; `drag(card, across, down)` as one finger or the mouse moves; and `release(card, event)`. */
export function watchGestures(area, { tap, drag, release }) {
  const fingers = new Map();
  let press = null, focusedAt = -Infinity;
  const middleAndGap = () => {
    const [a, b] = fingers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, gap: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
  };
  function abandon(drop) {
    if (press) release(press.card, drop);
    press = null;
  }

  // Caught on the way down, so that a pinch over a volume counts too. A second finger anywhere ends a tap.
  document.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) fingers.clear();
    fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    abandon();
  }, true);

  area.addEventListener("pointerdown", (event) => {
    const card = event.target.closest(".card");
    // The click that brings the window forward is no answer.
    if (!card || event.button !== 0 || fingers.size > 1 || event.timeStamp - focusedAt < AFTER_FOCUS_MS) return;
    press = { card, x: event.clientX, y: event.clientY, at: event.timeStamp, moved: false };
    area.setPointerCapture(event.pointerId);
  });

  area.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.size > 1 && middleAndGap();
    fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    if (before) {
      const now = middleAndGap(), card = area.firstChild;
      event.stopPropagation();
      zoomBy(now.gap / before.gap, now.x, now.y);
      return pan((now.x - before.x) / card.clientWidth, (now.y - before.y) / card.clientHeight);
    }
    if (!press) return;
    const across = event.clientX - press.x, down = event.clientY - press.y;
    if (!press.moved && Math.hypot(across, down) < DRAG_PIXELS) return;
    Object.assign(press, { x: event.clientX, y: event.clientY, moved: true });
    drag(press.card, across, down);
  }, true);

  for (const type of ["pointerup", "pointercancel"]) {
    document.addEventListener(type, (event) => {
      const ended = press;
      fingers.delete(event.pointerId);
      abandon(type === "pointerup" && event);
      // A press that began on the last question's picture is not about this one.
      if (type === "pointerup" && ended?.card.isConnected && !ended.moved && event.timeStamp - ended.at < LONGEST_TAP_MS) tap(ended.card);
    }, true);
  }
  area.addEventListener("contextmenu", (event) => event.preventDefault());
  window.addEventListener("focus", (event) => (focusedAt = event.timeStamp));
}
