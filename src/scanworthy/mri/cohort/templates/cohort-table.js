// Filtering, sorting and paging. The state is kept in the address, so that Back and a reload find it again.

const controls = $("controls").elements, FIELDS = ["search", "verdict", "decision", "grouping", "group"];
const START = { search: "", verdict: "", decision: "", grouping: site, group: "", notice: "", sort: "verdict", direction: "1", page: "0" };
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
const texts = rows.map((row) => plain([...row.querySelector(".scan").children].map((part) => part.textContent).join(" | ")));
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let state = START, listed = [];

/** A group's whole name, such as "Site C", means that group. Anything else is looked for as it is typed. */
function searcher(search) {
  if (!search) return () => true;
  const having = (test) => Object.entries(groups).flatMap(([name, labels]) => {
    const found = new Set([...new Set(labels)].filter((label) => test(plain(label), plain(`${name} ${label}`))));
    return found.size ? [(scan) => found.has(labels[scan])] : [];
  });
  const named = having((label, inFull) => [label, inFull].includes(search));
  const tests = named.length ? named : [(scan) => texts[scan].includes(search), ...having((label) => label.includes(search))];
  return (scan) => tests.some((test) => test(scan));
}

function compare(a, b) {
  if (state.sort === "verdict") return state.direction * (a - b); // The rows come worst first.
  const values = (state.sort === "site" ? groups[site] : columns[state.sort]) ?? columns.path, [first, second] = [values[a], values[b]];
  if (first === null || second === null) return (first === null) - (second === null);
  return state.direction * (typeof first === "string" ? byName(first, second) : first - second);
}

function change(changes) {
  const fields = Object.entries({ ...state, page: "0", ...changes }).filter(([name, value]) => String(value) !== START[name]);
  history.replaceState(null, "", `#${new URLSearchParams(fields)}`);
  apply();
}

function apply() {
  state = { ...START, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  const labels = groups[state.grouping], matches = searcher(plain(state.search)), noticed = notices[state.notice] && new Set(notices[state.notice]);
  controls.group.replaceChildren(new Option(`Any ${state.grouping}`, ""), ...[...new Set(labels)].sort(byName).map((label) => new Option(label, label)));
  controls.group.hidden = !labels;
  for (const name of FIELDS) if (controls[name].value !== state[name]) controls[name].value = state[name];
  for (const button of document.querySelectorAll("#notices button")) button.setAttribute("aria-pressed", button.value === state.notice);
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentElement.setAttribute("aria-sort", button.dataset.sort !== state.sort ? "none" : state.direction > 0 ? "ascending" : "descending");
  }
  listed = [...rows.keys()].filter((scan) =>
    matches(scan)
    && (!noticed || noticed.has(scan))
    && (!labels || !state.group || labels[scan] === state.group)
    && (state.verdict === "flagged" ? columns.verdict[scan] !== "pass" : !state.verdict || columns.verdict[scan] === state.verdict)
    && (!state.decision || (columns.decision[scan] || "undecided") === state.decision));
  drawPlots(listed, state.grouping);
  showPage([...listed].sort(compare), Number(state.page));
}

/** Only one page of rows is in the document at a time. */
function showPage(scans, page) {
  const shown = scans.slice(page * perPage, (page + 1) * perPage);
  $("rows").replaceChildren(...shown.map((scan) => Object.assign(rows[scan], { hidden: false })));
  $("shown").textContent = `${shown.length ? page * perPage + 1 : 0} to ${page * perPage + shown.length} of ${scans.length}`;
  $("previous").disabled = !page;
  $("next").disabled = (page + 1) * perPage >= scans.length;
  $("clear").disabled = scans.length === rows.length;
}

$("controls").addEventListener("submit", (event) => event.preventDefault());
$("controls").addEventListener("input", ({ target }) => change({ ...(target.name === "grouping" && { group: "" }), [target.name]: target.value }));
const unfiltered = { search: "", verdict: "", decision: "", group: "", notice: "" };
$("clear").addEventListener("click", () => change(unfiltered));
$("notices")?.addEventListener("click", ({ target }) => target.matches("button") && change({ ...unfiltered, notice: target.value === state.notice ? "" : target.value }));
$("previous").addEventListener("click", () => change({ page: Number(state.page) - 1 }));
$("next").addEventListener("click", () => change({ page: Number(state.page) + 1 }));
for (const button of document.querySelectorAll("[data-sort]")) {
  const { sort } = button.dataset;
  button.addEventListener("click", () => change({ sort, direction: sort === state.sort ? -state.direction : artefacts.includes(sort) ? -1 : 1 }));
}
for (const id of ["scores", "metrics"]) $(id).addEventListener("toggle", () => drawPlots(listed, state.grouping));
addEventListener("resize", () => drawPlots(listed, state.grouping));
addEventListener("hashchange", apply);
addEventListener("pageshow", (event) => event.persisted && apply());
apply();
