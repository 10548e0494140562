// Follows a batch for as long as it runs.

import { ask, pause, replace, say } from "./server.js";

const POLL_MS = 700;
const run = document.getElementById("run");

// A button that is replaced between the press and the release of the mouse would lose its click.
let isPressed = false;
run.addEventListener("pointerdown", () => (isPressed = true));
for (const name of ["pointerup", "pointercancel"]) window.addEventListener(name, () => (isPressed = false));

try {
  for (let isRunning = true; isRunning; await pause(POLL_MS)) {
    const { html, running } = await ask("GET", run.dataset.url);
    if (isPressed) continue;
    replace(run, html);
    isRunning = running;
  }
} catch (error) {
  say(document.getElementById("alert"), error.message);
}
