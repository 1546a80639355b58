// Going through the scans, and deciding. A decision needs a scan that has been seen, and is saved before the next shows.

import { element, factKeys, showFacts } from "./facts.js";
import { request } from "./request.js";
import { keepOnly, scan } from "./scans.js";
import { viewKeys } from "./view.js";
import { createViewer, showViewers, viewerKeys } from "./viewer.js";

// Nobody judges a scan this fast: a decision so soon after it shows was meant for the last one.
const PAUSE_MS = 500;
// A decision key this soon after a letter that means nothing here is part of a word.
const TYPING_MS = 1200;
const AHEAD = 3;

const $ = (id) => document.getElementById(id);
const cohort = { scans: [], flagged: new Set(), own: {}, taken: {}, last: null, since: 0 };
const visited = [], drafts = new Map();
let current = null, shownAt = Infinity, changing = false, saving = false, retry = null, turn = 0, typedAt = -Infinity;

const listed = () => cohort.scans.filter((id) => $("which").value === "all" || cohort.flagged.has(id));
const isOpen = (id) => !cohort.own[id] && !($("share").checked && cohort.taken[id]);
const isLocked = () => Boolean(cohort.own[current]) && !changing;
const tagged = () => [...$("tags").querySelectorAll("[aria-pressed=true]")].map((button) => button.value);

/** When a team shares the scans out, each takes their turn's first, and then the others' from the far end. */
function inOrder() {
  const scans = listed(), isOwn = (_, index) => index % cohort.team === cohort.place;
  return $("share").checked ? [...scans.filter(isOwn), ...scans.filter((id, index) => !isOwn(id, index)).reverse()] : scans;
}

/** The undecided scans after the current one, and then those that were skipped. */
function upcoming() {
  const scans = inOrder(), after = new Set(scans.slice(scans.indexOf(current) + 1));
  const open = scans.filter((id) => id !== current && isOpen(id));
  return [...open.filter((id) => after.has(id)), ...open.filter((id) => !after.has(id))];
}

function takeIn({ own, taken, last, since }) {
  Object.assign(cohort.own, own);
  Object.assign(cohort.taken, taken);
  Object.assign(cohort, { last, since });
}

function notify(text, problem = false) {
  $("notice").hidden = !text;
  $("notice").classList.toggle("problem", problem);
  $("notice").firstChild.textContent = text;
  $("retry").hidden = !retry;
}

/** `id` is null for the end. `draft` fills the tags and the comment, in place of the stored decision. */
async function show(id, { note = "", draft = null, back = false } = {}) {
  const own = ++turn;
  if (current && id !== current && !back) visited.push(current);
  if (current && !cohort.own[current]) drafts.set(current, { artefacts: tagged().join(" "), comment: $("comment").value });
  [current, shownAt, changing, retry] = [id ?? null, Infinity, false, null];
  history.replaceState(null, "", `#${id ?? ""}`);
  $("cards").replaceChildren(element("p", { textContent: id ? "Loading…" : finishedText() }));
  for (const name of ["verdict", "path"]) $(name).textContent = "";
  document.body.classList.add("finished");
  document.body.dataset.scan = "";
  fillIn(draft ?? cohort.own[id] ?? drafts.get(id));
  notify(note);
  if (!id) return keepOnly([]);
  try {
    const { facts, scene, problem, pictures } = await scan(id);
    if (own !== turn) return;
    const opening = showFacts(facts, scene);
    document.body.classList.remove("finished");
    $("cards").replaceChildren(scene ? createViewer(scene) : stillPictures(problem, pictures));
    showViewers(opening ?? {});
    // A scan that is only out of reach cannot be decided unseen. One that nobody can read can be rejected.
    const seen = scene || pictures.length || ["error", "unsupported"].includes(facts.verdict);
    requestAnimationFrame(() => setTimeout(() => {
      if (own !== turn) return;
      shownAt = seen ? performance.now() : Infinity;
      document.body.dataset.scan = id;
      refresh();
      keepOnly([...upcoming().slice(0, AHEAD), id, ...visited.slice(-1)]);
    }));
  } catch (error) {
    if (own !== turn) return;
    retry = () => show(id, { draft });
    notify(`The scan could not be loaded. ${error.status ? error.message : "The server cannot be reached."}`, true);
  }
}

function stillPictures(problem, pictures) {
  const images = pictures.map((src) => element("img", { src, alt: "A picture from the scan's page" }));
  const text = element("p", { textContent: problem + (pictures.length ? " These pictures are from its page." : "") });
  return pictures.length ? element("div", { className: "scrolling" }, text, ...images) : text;
}

function finishedText() {
  const others = cohort.scans.filter(isOpen).length;
  if (!others) return "Every scan is decided. Thank you; you can close this page.";
  return `No flagged scan is left to decide. Choose “All scans” to look at the other ${others}.`;
}

function fillIn(decision) {
  for (const button of $("tags").children) button.setAttribute("aria-pressed", decision?.artefacts.split(" ").includes(button.value) ?? false);
  $("comment").value = decision?.comment ?? "";
  refresh();
}

function refresh() {
  const scans = listed(), made = cohort.own[current]?.decision ?? "", frozen = !current || isLocked() || saving;
  $("count").textContent = `${cohort.reviewer}: ${scans.filter((id) => !isOpen(id)).length} of ${scans.length} decided`;
  Object.assign($("decided"), { textContent: made && `You said ${made}`, className: made });
  document.body.classList.toggle("locked", isLocked());
  for (const control of [...$("tags").children, $("comment")]) control.disabled = frozen;
  for (const button of document.querySelectorAll(".choice")) button.disabled = frozen || shownAt === Infinity;
  $("undo").disabled = !cohort.last;
  $("back").disabled = !visited.length;
}

/** A retry sends the same key, and so is stored only once. Nothing else happens until it is. */
async function save(what, body, then) {
  body = { key: crypto.getRandomValues(new Uint32Array(4)).join("-"), since: cohort.since, ...body };
  [saving, retry] = [true, null];
  try {
    takeIn(await request(`${location.pathname}/${what}`, body));
    saving = false;
    then();
  } catch (error) {
    if (error.status === 409) return start(`Not saved. ${error.message}`);
    retry = () => save(what, body, then);
    notify(`Your decision was not saved. ${error.message}`, true);
    refresh();
  }
}

const hasBeenSeen = (event) => event.timeStamp - shownAt >= PAUSE_MS;

function decide(decision, event) {
  if (isLocked()) return notify("You have decided this scan. Press E first to change that.");
  if (event.type === "keydown" && event.timeStamp - typedAt < TYPING_MS) return notify("To write a comment, press M first.");
  if (!hasBeenSeen(event)) return;
  const said = `Last: ${decision}, ${$("path").textContent.split(" · ")[0].split(/[\\/]/).pop()}`;
  const body = { scan_id: current, decision, artefacts: tagged(), comment: $("comment").value, replaces: cohort.own[current]?.id ?? null };
  save("decision", body, () => {
    $("last").textContent = said;
    show(upcoming()[0]);
  });
}

const actions = {
  accept: (event) => decide("accept", event),
  reject: (event) => decide("reject", event),
  unsure: (event) => decide("unsure", event),
  change() {
    if (!isLocked()) return;
    changing = true;
    // The buttons that take this one's place must not get the rest of a double click.
    if (shownAt < Infinity) shownAt = performance.now() - PAUSE_MS / 2;
    notify("");
    refresh();
  },
  undo() {
    const { last } = cohort;
    if (!last) return;
    save("undo", { entry: last.id }, () => {
      $("last").textContent = "";
      if (visited.at(-1) === last.scan_id) visited.pop();
      show(last.scan_id, { note: `Your “${last.decision}” on this scan is undone.`, draft: cohort.own[last.scan_id] ? null : last, back: true });
    });
  },
  next: () => show(upcoming()[0] ?? (current && isOpen(current) ? current : null)),
  back: () => visited.length && show(visited.pop(), { back: true }),
};

const toggleTag = (button) => button && !button.disabled && button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
const repeatingKeys = { ...viewKeys, ...viewerKeys, arrowup: viewerKeys["."], arrowdown: viewerKeys[","] };
const singleKeys = {
  ...factKeys, x: () => $("reset").click(),
  a: actions.accept, r: actions.reject, s: actions.unsure, e: actions.change,
  arrowright: actions.next, j: actions.next, arrowleft: actions.back, k: actions.back,
  m: () => $("comment").focus(),
  ...Object.fromEntries([..."1234567"].map((digit) => [digit, () => toggleTag($("tags").children[digit - 1])])),
};

// After the mouse, the arrow keys go back to turning the slices.
document.addEventListener("pointerup", ({ target }) => target.matches("[type=range]") && target.blur());
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), command = event.ctrlKey || event.metaKey;
  if (event.target === $("comment")) return ["enter", "escape"].includes(key) && !event.isComposing && $("comment").blur();
  if (event.repeat && key === "enter") return event.preventDefault(); // It would press a button again and again.
  if (event.altKey || (key.startsWith("arrow") && event.target.matches("select, [type=range]"))) return;
  const action = command ? key === "z" && !event.shiftKey && actions.undo : repeatingKeys[key] ?? singleKeys[key];
  if (!command && /^[\p{L} ]$/u.test(key) && (!action || event.timeStamp - typedAt < TYPING_MS)) typedAt = event.timeStamp;
  if (!action) return;
  event.preventDefault();
  if (action === repeatingKeys[key] || (!event.repeat && !saving)) action(event);
});
for (const [id, action] of Object.entries(actions)) {
  $(id).addEventListener("click", (event) => (event.detail < 2 || ["next", "back"].includes(id)) && !saving && action(event));
}
$("retry").addEventListener("click", () => retry?.());
document.addEventListener("change", ({ target }) => target.matches("select, [type=checkbox]") && target.blur());
for (const id of ["which", "share"]) {
  const control = $(id), setting = id === "share" ? "checked" : "value";
  control[setting] = JSON.parse(sessionStorage.getItem(id)) ?? control[setting];
  control.addEventListener("change", () => {
    sessionStorage.setItem(id, JSON.stringify(control[setting]));
    const stays = id === "which" && current && isOpen(current) && listed().includes(current);
    if (saving || stays) refresh();
    else show(inOrder().find(isOpen));
  });
}
addEventListener("hashchange", () => !saving && start());
addEventListener("beforeunload", (event) => saving && event.preventDefault());

async function start(note = "") {
  try {
    const state = await request(`${location.pathname}/queue`), asked = location.hash.slice(1);
    Object.assign(cohort, { scans: state.scans, flagged: new Set(state.flagged), reviewer: state.reviewer, team: state.team, place: state.place });
    $("share").parentElement.hidden = state.team < 2;
    takeIn(state);
    saving = false;
    if (!cohort.flagged.size) $("which").value = "all";
    $("tags").replaceChildren(...state.artefacts.map((name, index) =>
      element("button", { value: name, onclick: (event) => toggleTag(event.currentTarget) }, `${name} `, element("kbd", {}, index + 1))));
    $("agreement").href = location.pathname.replace("/review/", "/agreement/");
    show(cohort.scans.includes(asked) ? asked : inOrder().find(isOpen), { note });
  } catch (error) {
    retry = () => start(note);
    notify(error.message, true);
  }
}

start();
