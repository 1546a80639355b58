// The cohort page's data, and its plots. Canvases stay quick with 10,000 points.
"use strict";

const $ = (id) => document.getElementById(id);
const { columns, groups, artefacts, visible, perPage } = JSON.parse($("data").textContent);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const MOST_BANDS = 16, BAND = 26, LABELS = 72, AXIS = 18;

function context(canvas, height) {
  const width = canvas.parentElement.clientWidth, scale = devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  Object.assign(pen, { font: "11px system-ui", textBaseline: "middle", fillStyle: colour("dim") });
  return [pen, width];
}

/** The scans that have numbers, by group. Beyond the largest groups, the rest share a band. */
function banded(scans, grouping) {
  const bands = new Map();
  for (const scan of scans.filter((scan) => columns.quality[scan] !== null)) {
    const name = groups[grouping]?.[scan] ?? "all";
    (bands.get(name) ?? bands.set(name, []).get(name)).push(scan);
  }
  const bySize = [...bands].sort((a, b) => b[1].length - a[1].length), rest = bySize.splice(MOST_BANDS);
  bySize.sort((a, b) => a[0].localeCompare(b[0], undefined, { numeric: true }));
  return rest.length ? [...bySize, ["the rest", rest.flatMap((band) => band[1])]] : bySize;
}

function drawStrips(canvas, bands, tones) {
  const name = canvas.dataset.column, band = bands.length > 1 ? BAND : 2 * BAND, bottom = bands.length * band;
  const [pen, width] = context(canvas, bottom + AXIS), left = bands.length > 1 ? LABELS : 6;
  const across = (value) => left + value * (width - left - 8);
  for (const tick of [0, 0.5, 1]) pen.fillText(tick, across(tick) - (tick === 0.5 ? 8 : 3), bottom + AXIS / 2);
  bands.forEach(([label], row) => bands.length > 1 && pen.fillText(label.slice(0, 12), 0, (row + 0.5) * band, LABELS - 6));
  pen.fillStyle = colour("line");
  pen.fillRect(left, bottom, width - left - 8, 1);
  if (artefacts.includes(name)) pen.fillRect(across(visible), 0, 1, bottom);
  bands.forEach(([, scans], row) => {
    const known = scans.filter((scan) => columns[name][scan] !== null);
    pen.globalAlpha = known.length > 300 ? 0.35 : 0.8;
    for (const scan of known.reverse()) {
      pen.fillStyle = tones[columns.verdict[scan]];
      pen.fillRect(across(columns[name][scan]) - 1.5, row * band + 4 + ((scan * 0.618) % 1) * (band - 11), 3, 3);
    }
    const sorted = Float32Array.from(known, (scan) => columns[name][scan]).sort();
    Object.assign(pen, { globalAlpha: 1, fillStyle: "#fff" });
    pen.fillRect(across(sorted[sorted.length >> 1]) - 1, row * band + 2, 2, band - 4);
  });
}

function drawVolumes(canvas, bands, tones) {
  bands = bands.map(([label, members]) => [label, members.filter((scan) => columns.gm_ml[scan] !== null)]).filter(([, members]) => members.length);
  const end = (name, scan) => columns[name][scan] ?? columns.gm_ml[scan]; // A volume may have no interval.
  const height = 170, [pen, width] = context(canvas, height + AXIS), scans = bands.flatMap((band) => band[1]);
  const low = scans.reduce((least, scan) => Math.min(least, end("gm_ml_low", scan)), Infinity) - 5;
  const high = scans.reduce((most, scan) => Math.max(most, end("gm_ml_high", scan)), 0) + 5;
  const down = (value) => 6 + ((high - value) / (high - low)) * (height - 12), step = (width - 40) / (scans.length + 2 * bands.length);
  for (const tick of scans.length ? [low, (low + high) / 2, high] : []) pen.fillText(tick.toFixed(0), 0, down(tick));
  let x = 40;
  for (const [label, members] of bands) {
    pen.fillStyle = colour("dim");
    if (bands.length > 1) pen.fillText(label, x + step, height + AXIS / 2, (members.length + 1) * step);
    for (const scan of [...members].sort((a, b) => columns.gm_ml[a] - columns.gm_ml[b])) {
      const top = down(end("gm_ml_high", scan));
      x += step;
      Object.assign(pen, { fillStyle: tones[columns.verdict[scan]], globalAlpha: Math.min(0.6, step) });
      pen.fillRect(x - 0.5, top, 1, down(end("gm_ml_low", scan)) - top);
      pen.globalAlpha = 1;
      pen.fillRect(x - 1.5, down(columns.gm_ml[scan]) - 1.5, 3, 3);
    }
    x += 2 * step;
  }
}

function drawPlots(scans) {
  if (!$("plots").open) return;
  const bands = banded(scans, $("grouping").value);
  const tones = Object.fromEntries(["pass", "review", "fail"].map((verdict) => [verdict, colour(verdict)]));
  for (const canvas of document.querySelectorAll("canvas[data-column]")) drawStrips(canvas, bands, tones);
  drawVolumes($("volumes"), bands, tones);
}
