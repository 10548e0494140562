// Preparing a batch. After each drop or correction, emad reads the spreadsheet again and shows the result.

import { DropZone } from "./drop.js";
import { ask, inTurn, replace, say, working } from "./server.js";

const plan = document.getElementById("plan");
const alert = document.getElementById("alert");
const next = inTurn();
const show = ({ html }) => replace(plan, html);
const zones = [...document.querySelectorAll(".drop")].map((element) => new DropZone(element, show));

function changeOf(control) {
  if (control.dataset.column) return { corrections: { [control.dataset.column]: control.value } };
  if (control.dataset.row) return { scans: { [control.dataset.row]: control.value } };
  return { [control.id]: control.type === "checkbox" ? control.checked : control.value };
}

plan.addEventListener("change", ({ target }) => {
  const change = changeOf(target);
  say(alert, "");
  next(async () => show(await ask("POST", plan.dataset.url, change))).catch((error) => say(alert, error.message));
});

plan.addEventListener("click", ({ target }) => {
  if (target.id === "remove-scans") working(target, alert, async () => show(await ask("DELETE", plan.dataset.scans)));
  if (target.id === "start") working(target, alert, () => next(() => start(target.dataset.url)));
});

async function start(url) {
  if (zones.some((zone) => zone.isCopying)) throw new Error("Files are still being copied. Start when they are in.");
  location.replace((await ask("POST", url)).go);
}

window.addEventListener("beforeunload", (event) => zones.some((zone) => zone.isCopying) && event.preventDefault());
