// Calling the server, and noticing when it stops, hangs or is started again.

const PULSE_MS = 2000;
const PULSE_PATIENCE_MS = 8000;
const CALL_PATIENCE_MS = 240_000; // A first call compiles a receiver, which takes a minute on a slow machine.

/** Input that the user can mend. Asking again would not help. */
export class Refusal extends Error {}

/** The server is not there, or is no longer the one that the page was set up for. */
export class Outage extends Error {}

let run = null; // Every answer names the run of the server that gave it.
let connection = new AbortController(); // It ends the calls to a run that is gone.

async function request(path, options, patienceMs, read) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), patienceMs);
  let response, content;
  try {
    response = await fetch(`api/${path}`, {
      ...options,
      signal: AbortSignal.any([patience.signal, connection.signal]),
    });
    content = await (response.ok ? read(response) : response.json().catch(() => ({})));
  } catch {
    const late = `The server has not answered in ${patienceMs / 1000} s.`;
    throw new Outage(patience.signal.aborted ? late : "The server does not answer. Is semcom serve still running?");
  } finally {
    clearTimeout(timer);
  }
  const answering = response.headers.get("Semcom-Run") ?? run;
  if (answering !== (run ??= answering)) throw new Outage("The server was started again.");
  if (response.ok) return content;
  throw content.error ? new Refusal(content.error) : new Error("The server failed. Its terminal has the details.");
}

/** The JSON answer to a GET or, given a body, to a POST. The body is a Blob, or an object to send as JSON. */
export function call(path, body) {
  const raw = body instanceof Blob;
  const headers = { "Content-Type": raw ? "application/octet-stream" : "application/json" };
  const post = { method: "POST", headers, body: raw ? body : JSON.stringify(body) };
  return request(path, body ? post : {}, CALL_PATIENCE_MS, (response) => response.json());
}

export const fetchBytes = (path) => request(path, {}, CALL_PATIENCE_MS, (response) => response.arrayBuffer());

/** For as long as the page is open: `found(about)` whenever the server is reached anew, and `lost(error)` when not. */
export async function watchServer(found, lost) {
  const ask = (path) => request(path, {}, PULSE_PATIENCE_MS, (response) => response.json());
  for (;;) {
    try {
      run = null;
      found(await ask("about"));
      for (;;) {
        await pause(PULSE_MS);
        await ask("alive");
      }
    } catch (error) {
      connection.abort();
      connection = new AbortController();
      lost(error);
      await pause(PULSE_MS / 2);
    }
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
