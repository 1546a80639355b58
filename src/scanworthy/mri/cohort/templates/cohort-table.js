// Filtering, sorting and paging. Only one page of rows is in the document at a time.

const texts = rows.map((_, scan) =>
  [columns.path, columns.series, columns.reason, ...Object.values(groups)].map((column) => column[scan]).join(" ").toLowerCase());
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let listed = [], page = 0, sortedBy = "verdict", direction = 1;

function compare(a, b) {
  if (sortedBy === "verdict") return direction * (a - b); // The rows come worst first.
  const [first, second] = [columns[sortedBy][a], columns[sortedBy][b]];
  if (first === null || second === null) return (first === null) - (second === null);
  return direction * (sortedBy === "path" ? byName(first, second) : first - second);
}

function list() {
  const words = $("search").value.toLowerCase().split(/\s+/), verdict = $("verdicts").value, decision = $("decisions").value;
  listed = [...rows.keys()].filter((scan) =>
    words.every((word) => texts[scan].includes(word))
    && (verdict === "flagged" ? columns.verdict[scan] !== "pass" : !verdict || columns.verdict[scan] === verdict)
    && (decision === "any" || decisions[scan] === decision));
  drawPlots(listed);
  listed.sort(compare);
  turn(0);
}

function turn(to) {
  page = to;
  const shown = listed.slice(page * perPage, (page + 1) * perPage);
  $("rows").replaceChildren(...shown.map((scan) => {
    const button = Object.assign(document.createElement("button"), { textContent: decisions[scan] || "decide", className: decisions[scan] });
    button.addEventListener("click", () => review(listed, listed.indexOf(scan)));
    rows[scan].hidden = false;
    rows[scan].lastElementChild.replaceChildren(button);
    return rows[scan];
  }));
  $("shown").textContent = `${shown.length ? page * perPage + 1 : 0} to ${page * perPage + shown.length} of ${listed.length}`;
  $("previous").disabled = !page;
  $("next").disabled = (page + 1) * perPage >= listed.length;
  $("start").disabled = !flagged().length;
  const count = (wanted) => decisions.filter((decision) => decision === wanted).length;
  $("tally").textContent = `${count("accept")} accepted, ${count("reject")} rejected`;
}

const flagged = () => listed.filter((scan) => columns.verdict[scan] !== "pass");

$("start").addEventListener("click", () => review(flagged(), Math.max(0, flagged().findIndex((scan) => !decisions[scan]))));
document.addEventListener("keydown", (event) => event.key === "Enter" && event.target === document.body && $("start").click());
$("review").addEventListener("close", () => turn(page));
$("previous").addEventListener("click", () => turn(page - 1));
$("next").addEventListener("click", () => turn(page + 1));
for (const id of ["search", "verdicts", "decisions", "grouping"]) $(id).addEventListener("input", list);
$("plots").addEventListener("toggle", () => drawPlots(listed));
addEventListener("resize", () => drawPlots(listed));
addEventListener("storage", () => {
  rows.forEach((_, scan) => (decisions[scan] = stored(scan).decision ?? ""));
  turn(page);
});
for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const name = button.dataset.sort;
    direction = name === sortedBy ? -direction : artefacts.includes(name) ? -1 : 1;
    sortedBy = name;
    document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    button.parentElement.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    listed.sort(compare);
    turn(0);
  });
}
list();
