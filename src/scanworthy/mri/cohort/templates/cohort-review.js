// Stepping through scans by keyboard. Each decision is stored as it is made, under a key of its own, so that
// neither a reload nor a second tab loses one. A scan whose file or model has changed has a new key.

const rows = [...$("rows").children];
const keyOf = (scan) => `scanworthy decision ${columns.id[scan]}`;
const unsaved = new Map();
let queue = [], place = 0;

function stored(scan) {
  try {
    return unsaved.get(scan) ?? JSON.parse(localStorage.getItem(keyOf(scan))) ?? {};
  } catch {
    return {};
  }
}

const decisions = rows.map((_, scan) => stored(scan).decision ?? "");

function decide(scan, decision) {
  const entry = { decision, time: new Date().toISOString() };
  decisions[scan] = decision;
  try {
    localStorage.setItem(keyOf(scan), JSON.stringify(entry));
    unsaved.delete(scan);
  } catch {
    unsaved.set(scan, entry);
  }
}

function review(scans, first) {
  if (!scans.length) return;
  [queue, place] = [scans, first];
  $("review").showModal();
  $("review").focus();
  showScan();
}

function showScan() {
  const scan = queue[place], link = rows[scan].querySelector("a").href || "about:blank";
  $("position").textContent = `${place + 1} of ${queue.length}`;
  $("decision").textContent = [
    { accept: "Accepted", reject: "Rejected" }[decisions[scan]] ?? "Undecided",
    queue.every((each) => decisions[each]) && "all of these are decided",
    unsaved.size && "this browser will not store decisions, so export them before you leave",
  ].filter(Boolean).join("; ");
  $("decision").className = decisions[scan];
  $("summary").textContent = [columns.path[scan], columns.verdict[scan], columns.reason[scan]].filter(Boolean).join(" · ");
  if ($("page").dataset.link === link) return;
  // A new frame adds nothing to the browser's history, and never shows the last scan while this one loads.
  const frame = Object.assign($("page").cloneNode(), { src: link });
  frame.dataset.link = link;
  $("page").replaceWith(frame);
  $("viewer").scrollTop = 0;
}

const step = (by) => (place = Math.max(0, Math.min(queue.length - 1, place + by)));
const reviewKeys = {
  a: () => (decide(queue[place], "accept"), step(1)),
  r: () => (decide(queue[place], "reject"), step(1)),
  u: () => decide(queue[place], ""),
  j: () => step(1), arrowright: () => step(1), k: () => step(-1), arrowleft: () => step(-1),
  arrowdown: () => $("viewer").scrollBy(0, 300), arrowup: () => $("viewer").scrollBy(0, -300),
  escape: () => $("review").close(),
};

$("review").addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(reviewKeys, key)) return;
  event.preventDefault();
  if (event.repeat && "ar".includes(key)) return; // A held key would decide scans unseen.
  reviewKeys[key]();
  showScan();
});
$("review").addEventListener("click", ({ target }) => {
  reviewKeys[target.closest("[data-key]")?.dataset.key]?.();
  showScan();
});
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

$("export").addEventListener("click", () => {
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = rows.flatMap((_, scan) => {
    const { decision, time } = stored(scan);
    return decision ? [[columns.path[scan], columns.series[scan], columns.verdict[scan], decision, time].map(cell).join(",")] : [];
  });
  const file = new Blob([["path,series,verdict,decision,time", ...lines, ""].join("\n")], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "decisions.csv" }).click();
});
