import * as cards from "./cards.js";
import { request } from "./request.js";
import { pan, reset, viewKeys } from "./view.js";
import { viewerKeys } from "./viewer.js";

// Nobody judges a picture this fast: an answer so soon after the last is the other half of a double click.
const KEY_PAUSE_MS = 150, CLICK_PAUSE_MS = 400;
const FINISHED_POLL_MS = 5000;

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
    present(next, await cards.prepare(next.pictures, urlOf), note);
  } catch (error) {
    if (error.status === 409) return await exchange(undefined, `Not saved. ${error.message} This is the current one.`);
    const unsaved = answer && !saved;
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
  $("prompt").textContent = {
    pair: "Which is better?",
    group: "Pick the best, then the next best (click, or press its number), or drag into order",
    finished: "Finished. Thank you; you can close this page.",
  }[mode()];
  $("who").textContent = [screen.rater, screen.set].filter(Boolean).join(" · ");
  $("progress").value = screen.answered / (screen.answered + screen.left || 1);
  const minutes = Math.max(1, Math.round(screen.seconds_left / 60));
  $("count").textContent = `${screen.answered} saved${screen.left ? ` · about ${minutes} min left` : ""}`;
  $("criteria").hidden = !screen.criteria;
  $("criteria").lastChild.textContent = screen.criteria;
  $("undo").disabled = !screen.can_undo;
  $("exclude").disabled = mode() === "finished";
  const settled = !screen.left && mode() !== "finished";
  notify(note || (settled ? "More answers would change the ranking little. You can stop here." : ""), Boolean(note));
  shownAt = performance.now();
}

function send(action, pictures = [], reason = "") {
  const waited = performance.now() - shownAt;
  if (busy || retry || !screen || waited < pause) return;
  exchange({ question: screen.question, action, pictures, reason, seconds: waited / 1000 });
}

function pick(index) {
  if (mode() === "group") cards.place(index);
  else if (mode() === "pair" && index < 2) send("order", index ? cards.order().reverse() : cards.order());
}

const actions = {
  left: () => mode() === "pair" && pick(0),
  right: () => mode() === "pair" && pick(1),
  tie: () => mode() === "pair" && send("tie", cards.order()),
  confirm: () => mode() === "group" && cards.touched() && send("order", cards.order()),
  again: () => cards.startAgain(),
  undo: () => screen?.can_undo && send("undo"),
  retry: () => retry?.(),
  cancel: () => $("exclusion").close(),
  exclude() {
    if (busy || retry || !cards.order().length) return;
    $("which").replaceChildren($("which").firstChild, ...cards.order().map((picture, index) => {
      const label = document.createElement("label");
      const radio = Object.assign(document.createElement("input"), { type: "radio", name: "picture", value: picture, required: true });
      label.append(Object.assign(new Image(), { src: urlOf(picture), alt: "" }), radio, ` ${index + 1}`);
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
  arrowleft: actions.left, arrowright: actions.right, arrowdown: actions.tie, t: actions.tie,
  u: actions.undo, backspace: actions.undo, x: actions.exclude, escape: actions.again,
  enter: () => (retry ? actions.retry : actions.confirm)(),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => pick(digit - 1)])),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const focused = (key === "enter" && event.target.matches("button")) || (key.startsWith("arrow") && event.target.matches("input, select"));
  if (event.ctrlKey || event.metaKey || event.altKey || $("exclusion").open || focused) return;
  pause = KEY_PAUSE_MS;
  const action = lookingKeys[key] ?? answerKeys[key];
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
cards.listen(pick, () => ($("confirm").disabled = !cards.touched()));

// Images can be added to a study that a rater has finished.
setInterval(() => mode() === "finished" && !busy && !retry && exchange(), FINISHED_POLL_MS);
exchange();
