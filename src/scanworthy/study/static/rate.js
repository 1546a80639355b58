import * as cards from "./cards.js";
import { clipKeys, showClips } from "./clips.js";
import { request } from "./request.js";
import { pan, reset, viewKeys, zoom } from "./view.js";
import { viewerKeys } from "./viewer.js";

// Nobody judges a picture this fast: an answer so soon after the last is the other half of a double click.
const KEY_PAUSE_MS = 150, CLICK_PAUSE_MS = 400;
const AFTER_CHANGE_MS = 1000, WATCH_MS = 1500, SLOW_MS = 1000;

const $ = (id) => document.getElementById(id);
const token = location.pathname.split("/").pop();
const urlOf = (picture) => `/pictures/${token}/${picture}`;
let screen = null, shownAt = 0, busy = false, retry = null, pause = KEY_PAUSE_MS;

const mode = () => document.body.dataset.mode;

function notify(text, problem = false) {
  $("notice").hidden = !text;
  $("notice").classList.toggle("problem", problem);
  $("notice").firstChild.textContent = text;
  $("retry").hidden = !retry;
}

/** Send `answer`, or fetch the current question. A retry sends the same answer, which is stored only once. */
async function exchange(answer, note = "") {
  busy = true;
  retry = null;
  let saved = false;
  try {
    const next = await request(`/rate/${token}/${answer ? "answer" : "screen"}`, answer);
    saved = true;
    if (note) cards.show([]); // They may show a name.
    const slow = setTimeout(() => notify("Loading the next pictures…"), SLOW_MS);
    present(next, await cards.prepare(next.pictures, urlOf).finally(() => clearTimeout(slow)), note);
  } catch (error) {
    if (error.status === 409) return await exchange(undefined, `Not saved. ${error.message} This is the current one.`);
    const unsaved = answer && !saved;
    if (saved || error.status === 403) cards.show([]);
    if (error.status === 403) document.body.dataset.mode = "closed";
    retry = () => exchange(unsaved ? answer : undefined);
    notify(unsaved ? `Your answer was not saved. ${error.message}` : saved ? "The pictures could not be loaded." : error.message, true);
  } finally {
    busy = false;
    document.body.dataset.question = retry ? "" : screen?.question;
  }
}

function present(next, prepared, note) {
  screen = next;
  document.body.dataset.mode = ["finished", "", "pair"][prepared.length] ?? "group";
  cards.show(prepared);
  showClips(cards.clipImages(), (text) => notify(text, true));
  $("prompt").textContent = {
    pair: "Which is better?",
    group: "Pick them from best to worst (click, or type their numbers), or drag them into order",
    finished: "Finished. Thank you; you can close this page.",
  }[mode()];
  $("who").textContent = [screen.rater, screen.set].filter(Boolean).join(" · ");
  $("progress").value = screen.answered / (screen.answered + screen.left || 1);
  const minutes = Math.max(1, Math.round(screen.seconds_left / 60));
  $("count").textContent = `${screen.answered} saved${screen.left ? ` · about ${minutes} min left` : ""}`;
  $("criteria").hidden = !screen.criteria;
  $("criteria").lastChild.textContent = screen.criteria;
  $("exclude").disabled = mode() === "finished";
  const settled = !screen.left && mode() !== "finished";
  notify(note || (settled ? "More answers would change the ranking little. You can stop here." : ""), Boolean(note));
  // The rater did not ask for these, and may be about to answer the last ones.
  shownAt = performance.now() + (note ? AFTER_CHANGE_MS : 0);
}

function send(action, pictures = [], reason = "") {
  const waited = performance.now() - shownAt;
  if (busy || retry || !screen || waited < pause) return;
  exchange({ question: screen.question, action, pictures, reason, seconds: waited / 1000 });
}

function pick(index) {
  if (mode() === "group") cards.place(index);
  else if (mode() === "pair" && index < 2) send("order", index ? cards.pictures().reverse() : cards.pictures());
}

const actions = {
  left: () => mode() === "pair" && pick(0),
  right: () => mode() === "pair" && pick(1),
  tie: () => mode() === "pair" && send("tie", cards.pictures()),
  confirm: () => mode() === "group" && cards.order() && send("order", cards.order()),
  again: () => cards.keep(0),
  undo: () => (cards.started() ? cards.keep(-1) : screen?.can_undo && send("undo")),
  retry: () => retry?.(),
  cancel: () => $("exclusion").close(),
  exclude() {
    if (busy || retry || !cards.pictures().length) return;
    $("which").replaceChildren($("which").firstChild, ...cards.pictures().map((picture, index) => {
      const label = document.createElement("label");
      const radio = Object.assign(document.createElement("input"), { type: "radio", name: "picture", value: picture, required: true });
      label.append(Object.assign(new Image(), { src: urlOf(picture) + (cards.isVolume(picture) ? "/middle" : ""), alt: "" }), radio, ` ${index + 1}`);
      return label;
    }));
    $("exclusion").querySelector("form").reset();
    $("exclusion").showModal();
  },
};

const lookingKeys = {
  ...viewKeys, ...viewerKeys, r: reset,
  w: () => pan(0, 0.1), a: () => pan(0.1, 0), s: () => pan(0, -0.1), d: () => pan(-0.1, 0),
};
const answerKeys = {
  arrowleft: actions.left, arrowright: actions.right, t: actions.tie,
  // Where it could be meant to move the view, it is not a tie.
  arrowdown: () => zoom() === 1 && !cards.pictures().some(cards.isVolume) && actions.tie(),
  u: actions.undo, backspace: actions.undo, x: actions.exclude, escape: actions.again,
  enter: () => (retry ? actions.retry : actions.confirm)(),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => mode() === "group" && pick(digit - 1)])),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const pressesButton = ["enter", " "].includes(key) && event.target.matches("button");
  if (event.ctrlKey || event.metaKey || event.altKey || $("exclusion").open || pressesButton) return;
  pause = KEY_PAUSE_MS;
  // While a control of the view has the keyboard, no key answers.
  const answers = event.target.closest("aside") ? { escape: () => event.target.blur() } : answerKeys;
  const action = (cards.clipImages().length && clipKeys[key]) || lookingKeys[key] || answers[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key in lookingKeys) action();
});
document.addEventListener("pointerdown", () => (pause = CLICK_PAUSE_MS), true);

for (const [id, action] of Object.entries(actions)) {
  $(id).addEventListener("click", () => action());
}
$("exclusion").addEventListener("submit", ({ target: { elements } }) => {
  pause = 0;
  send("exclude", [elements.picture.value], elements.reason.value);
});
// The second half of a double click on its button lands on a picture.
$("cancel").addEventListener("click", () => (shownAt = performance.now()));
cards.listen(pick, () => {
  $("confirm").disabled = !cards.order();
  $("undo").disabled = !cards.started() && !screen?.can_undo;
});

/** The owner may crop, exclude or add pictures at any time. */
async function watch() {
  const asked = screen, now = !busy && !retry && (await request(`/rate/${token}/screen?watching`).catch((error) => error));
  const changed = now.status === 403 || (now.pictures && `${now.question} ${now.pictures}` !== `${asked?.question} ${asked?.pictures}`);
  if (changed && screen === asked && !busy) {
    $("exclusion").close();
    await exchange(undefined, mode() === "finished" ? "" : "The pictures were changed, by the study's owner or in another tab.");
  }
  setTimeout(watch, WATCH_MS);
}

await exchange();
setTimeout(watch, WATCH_MS);
