// The cohort page's data, and its plots. Canvases stay quick with 10,000 points.
"use strict";

const $ = (id) => document.getElementById(id);
const { columns, groups, notices, plotted, site, artefacts, visible, perPage } = JSON.parse($("data").textContent);
const rows = [...$("rows").children];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const tones = Object.fromEntries(["pass", "review", "fail", "dim", "line"].map((name) => [name, colour(name)]));
const FONT = "12px system-ui", TITLE = 20, AXIS = 22, GAP = 16, LEAST_WIDTH = 105, REACH = 8;
const points = new Map(); // For each canvas: [x, y, scan, column].

function context(canvas, height) {
  const width = canvas.parentElement.clientWidth, scale = devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  points.set(canvas, []);
  return Object.assign(pen, { font: FONT, textBaseline: "middle", fillStyle: tones.dim });
}

const known = (scans, name) => scans.filter((scan) => columns[name][scan] !== null);
const sortedValues = (scans, name) => Float64Array.from(known(scans, name), (scan) => columns[name][scan]).sort();
const median = (sorted) => (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
const short = (value) => String(Number(value.toPrecision(3)));

/** The scans that have numbers, by group, with the lowest median quality first. */
function banded(scans, grouping) {
  const bands = new Map();
  for (const scan of known(scans, "quality")) {
    const name = groups[grouping]?.[scan] ?? "";
    (bands.get(name) ?? bands.set(name, []).get(name)).push(scan);
  }
  return [...bands].map(([name, members]) => [name, members, median(sortedValues(members, "quality"))]).sort((a, b) => a[2] - b[2]);
}

/** A row for each group and a column for each measure, in as many blocks as the width needs. */
function drawStrips(canvas, bands) {
  const all = bands.flatMap((band) => band[1]), names = plotted[canvas.dataset.plots].filter((name) => known(all, name).length);
  const labels = bands.map(([name, members]) => name && `${name} (${members.length})`), width = canvas.parentElement.clientWidth;
  const ruler = Object.assign(canvas.getContext("2d"), { font: FONT });
  const left = Math.min(width / 2, Math.max(0, ...labels.map((label) => ruler.measureText(label).width)) + 8);
  const blocks = Math.ceil(names.length / Math.max(1, Math.floor((width - left) / LEAST_WIDTH))), across = Math.ceil(names.length / blocks);
  const band = bands.length > 8 ? 16 : bands.length > 1 ? 26 : 44, bottom = bands.length * band, step = (width - left) / across;
  const pen = context(canvas, blocks * (TITLE + bottom + AXIS));
  names.forEach((name, index) => {
    const start = left + (index % across) * step, top = Math.floor(index / across) * (TITLE + bottom + AXIS) + TITLE;
    const values = sortedValues(all, name), [low, high] = canvas.dataset.plots === "scores" ? [0, 1] : [values[0], values.at(-1)];
    const x = (value) => start + 2 + ((value - low) / (high - low || 1)) * (step - GAP);
    Object.assign(pen, { fillStyle: tones.dim, textAlign: "right" });
    pen.fillText(short(high), start + step - GAP + 4, top + bottom + 9);
    pen.textAlign = "left";
    pen.fillText(short(low), start, top + bottom + 9);
    pen.fillText(name, start, top - TITLE / 2);
    if (index % across === 0) labels.forEach((label, row) => pen.fillText(label, 0, top + (row + 0.5) * band, left - 8));
    bands.forEach(([, members], row) => {
      pen.fillStyle = row % 2 ? "#15191f" : "#1b2028";
      pen.fillRect(start, top + row * band, step - GAP + 4, band);
      pen.fillStyle = tones.line;
      if (artefacts.includes(name)) pen.fillRect(x(visible), top + row * band, 1, band);
      pen.fillStyle = "#fff";
      pen.fillRect(x(median(sortedValues(members, name))) - 1, top + row * band + 1, 2, band - 2);
      pen.globalAlpha = members.length > 300 ? 0.35 : 0.9;
      for (const scan of known(members, name).reverse()) {
        dot(pen, x(columns[name][scan]), top + row * band + 3 + ((scan * 0.618) % 1) * (band - 6), scan, name);
      }
      pen.globalAlpha = 1;
    });
  });
}

function dot(pen, x, y, scan, name) {
  pen.fillStyle = tones[columns.verdict[scan]];
  pen.fillRect(x - 2, y - 2, 4, 4);
  points.get(pen.canvas).push([x, y, scan, name]);
}

function drawVolumes(canvas, bands) {
  bands = bands.map(([label, members]) => [label, known(members, "gm_ml")]).filter(([, members]) => members.length);
  const end = (name, scan) => columns[name][scan] ?? columns.gm_ml[scan]; // A volume may have no interval.
  const height = 170, pen = context(canvas, height + AXIS), scans = bands.flatMap((band) => band[1]);
  const low = scans.reduce((least, scan) => Math.min(least, end("gm_ml_low", scan)), Infinity) - 5;
  const high = scans.reduce((most, scan) => Math.max(most, end("gm_ml_high", scan)), 0) + 5;
  const down = (value) => 6 + ((high - value) / (high - low)) * (height - 12);
  const step = (canvas.parentElement.clientWidth - 40) / (scans.length + 2 * bands.length);
  for (const tick of scans.length ? [low, (low + high) / 2, high] : []) pen.fillText(tick.toFixed(0), 0, down(tick));
  let x = 40;
  for (const [label, members] of bands) {
    pen.fillStyle = tones.dim;
    // A name that does not fit is left to the points' own tips.
    if (pen.measureText(label).width < (members.length + 1) * step) pen.fillText(label, x + step, height + AXIS / 2);
    for (const scan of members.sort((a, b) => columns.gm_ml[a] - columns.gm_ml[b])) {
      const top = down(end("gm_ml_high", scan));
      x += step;
      Object.assign(pen, { fillStyle: tones[columns.verdict[scan]], globalAlpha: Math.min(0.6, step) });
      pen.fillRect(x - 0.5, top, 1, down(end("gm_ml_low", scan)) - top);
      pen.globalAlpha = 1;
      dot(pen, x, down(columns.gm_ml[scan]), scan, "gm_ml");
    }
    x += 2 * step;
  }
}

function drawPlots(scans, grouping) {
  const bands = banded(scans, grouping);
  for (const canvas of document.querySelectorAll("details[open] [data-plots]")) drawStrips(canvas, bands);
  if ($("metrics").open) drawVolumes($("volumes"), bands);
}

function pointedAt({ target, offsetX, offsetY }) {
  let nearest = [], least = REACH;
  for (const [x, y, ...point] of points.get(target) ?? []) {
    const distance = Math.abs(x - offsetX) + Math.abs(y - offsetY);
    if (distance <= least) [nearest, least] = [point, distance];
  }
  return nearest;
}

for (const canvas of document.querySelectorAll("canvas")) {
  canvas.addEventListener("pointermove", (event) => {
    const [scan, name] = pointedAt(event), group = groups[$("controls").grouping.value]?.[scan];
    $("tip").hidden = !name;
    canvas.style.cursor = name ? "pointer" : "";
    if (!name) return;
    $("tip").textContent = `${columns.path[scan]}\n${[group, columns.verdict[scan], `${name} ${columns[name][scan]}`].filter(Boolean).join(" · ")}`;
    Object.assign($("tip").style, { left: `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 440))}px`, top: `${event.clientY + 14}px` });
  });
  canvas.addEventListener("pointerleave", () => ($("tip").hidden = true));
  canvas.addEventListener("click", (event) => {
    const link = rows[pointedAt(event)[0]]?.querySelector("a").href;
    if (link) location.href = link;
  });
}
