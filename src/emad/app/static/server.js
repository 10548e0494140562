// Requests to emad, and the messages that come of them.

const UNREACHABLE = "emad does not answer. Start it again: what it had saved is under Unfinished.";

/** Gives the reply's JSON, or throws an Error whose message is for the user. */
export async function ask(method, url, body, signal) {
  const isJson = body !== undefined && !(body instanceof ArrayBuffer || body instanceof FormData);
  const headers = { Accept: "application/json", ...(isJson && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(url, { method, headers, signal, body: isJson ? JSON.stringify(body) : body });
  } catch (error) {
    throw signal?.aborted ? error : new Error(UNREACHABLE);
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw new Error(reply?.message ?? (response.status === 413 ? "That is over the limit of size." : UNREACHABLE));
}

/** An empty message hides its place. */
export function say(place, message) {
  place.textContent = message;
  place.hidden = !message;
}

/** Shows that a button is at work, and any failure of that work in `place`. */
export async function working(button, place, work) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  say(place, "");
  try {
    await work();
  } catch (error) {
    say(place, error.message);
  } finally {
    button.ariaBusy = "false";
  }
}

/** Gives a function that runs each piece of work after the one before, so that no reply overtakes another. */
export function inTurn() {
  let last = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

const shown = new WeakMap();

/** Replaces a part of the page with emad's own HTML, if that has changed, and keeps the focus. */
export function replace(part, html) {
  if (shown.get(part) === html) return;
  shown.set(part, html);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  part.innerHTML = html;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
