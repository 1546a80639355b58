const TIMEOUT_MS = 10000;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** GET, or POST `body` as JSON. Throws a Refusal, with status 0 if the server cannot be reached. */
export async function request(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(url, { ...(body ? post : {}), signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new Refusal("The server cannot be reached.", 0);
  }
  const data = text && response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : null;
  if (!response.ok) throw new Refusal(typeof data?.detail === "string" ? data.detail : response.statusText, response.status);
  return data;
}
