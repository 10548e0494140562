// On every page: buttons and forms that post to the address in their data-post.

import { ask, working } from "./server.js";

const alert = document.getElementById("alert");

function post(button, url, body) {
  return working(button, alert, async () => {
    const reply = await ask("POST", url, body);
    if (reply.go) location.assign(reply.go);
    if (reply.download) Object.assign(document.createElement("a"), { href: reply.download, download: "" }).click();
    if (reply.page) document.body.innerHTML = reply.page;
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-post]");
  if (button && (!button.dataset.confirm || confirm(button.dataset.confirm))) post(button, button.dataset.post);
});

for (const form of document.querySelectorAll("form[data-post]")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    post(form.querySelector("button"), form.dataset.post, Object.fromEntries(new FormData(form)));
  });
}

// A file that is dropped beside a drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  window.addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
