// Fetching scans, a few ahead of the one that is shown.

import { request } from "./request.js";
import { loadScene } from "./scene.js";

const held = new Map();

async function fetchScan(id, signal) {
  const url = `${location.pathname}/scans/${id}`;
  const viewing = loadScene(`${url}/scene`, signal).then((scene) => ({ scene }), async (error) => {
    if (error.status !== 410) throw error;
    return { problem: error.message, pictures: await request(`${url}/pictures`) };
  });
  const [facts, shown] = await Promise.all([request(url), viewing]);
  return { facts, ...shown };
}

/** Its `facts` and its `scene`; or, if its file cannot be shown, the `problem` and its page's `pictures`. */
export function scan(id) {
  if (!held.has(id)) {
    const stopper = new AbortController(), entry = { stopper, loaded: fetchScan(id, stopper.signal) };
    entry.loaded.catch(() => held.get(id) === entry && held.delete(id));
    held.set(id, entry);
  }
  return held.get(id).loaded;
}

/** Fetch these and forget the rest, since each takes about 10 MB. */
export function keepOnly(ids) {
  for (const [id, { stopper }] of held) {
    if (!ids.includes(id)) {
      held.delete(id);
      stopper.abort();
    }
  }
  for (const id of ids) scan(id);
}
