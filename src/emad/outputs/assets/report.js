const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const ids = (text) => text.split(" ").filter(Boolean);
const GRAVITY = ["abnormal", "borderline", "normal", "unrated"];
const sentences = all(".sentence");
let regions = []; // those on show, the gravest first
const regionsOf = (id) => ids(one(`.card[data-id="${id}"]`)?.dataset.regions ?? "");

// A sentence lights its evidence; an item lights the sentences that rest on it. Either shows the regions behind it.
function choose(button, move = true) {
  const evidence = ids(button.dataset.evidence);
  const isItem = button.classList.contains("item");
  const citing = isItem ? sentences.filter((each) => restsOn(each, evidence[0])) : [button];
  for (const other of all("[data-evidence]")) other.setAttribute("aria-pressed", other === button);
  for (const sentence of sentences) sentence.classList.toggle("lit", citing.includes(sentence));
  for (const part of all(".reading [data-id]")) part.classList.toggle("lit", evidence.includes(part.dataset.id));
  // Each text is one stop for the Tab key, so that the viewer follows the Impression. The arrow keys move within it.
  const text = sentences.includes(button) ? button.closest("article").querySelectorAll(".sentence") : [];
  for (const sentence of text) sentence.tabIndex = sentence === button ? 0 : -1;
  showCards(evidence);
  one("#no-evidence").hidden = evidence.length > 0;
  one("#cited-by").hidden = !isItem;
  one("#cited-by div").replaceChildren(...(isItem ? citing.map(linkTo) : []));
  showRegions(move);
}

// A sentence rests on a region also through a ratio or a change that was computed from it.
function restsOn(sentence, id) {
  return ids(sentence.dataset.evidence).some((cited) => cited === id || regionsOf(cited).includes(id));
}

function showCards(evidence) {
  for (const card of all(".card")) {
    card.hidden = !evidence.includes(card.dataset.id);
    card.style.order = GRAVITY.indexOf(card.dataset.status);
  }
  one(".cards").scrollTop = 0;
}

function showRegions(move) {
  const cards = all(".card:not([hidden])").sort((first, second) => first.style.order - second.style.order);
  regions = [...new Set(cards.flatMap((card) => ids(card.dataset.regions)))];
  for (const figure of all("figure")) figure.hidden = !regions.includes(figure.dataset.region);
  for (const chip of all(".chip")) chip.classList.toggle("shown", regions.includes(chip.dataset.evidence));
  one(".stills")?.classList.toggle("several", regions.length > 1);
  document.dispatchEvent(new CustomEvent("regions", { detail: { move } }));
}

// The sentences that cite an item may be off the screen, so they are repeated beside it.
function linkTo(sentence) {
  const link = Object.assign(document.createElement("button"), { type: "button", textContent: sentence.textContent });
  link.addEventListener("click", () => goTo(sentence));
  return link;
}

function goTo(sentence) {
  sentence.closest("details")?.setAttribute("open", "");
  sentence.focus();
  choose(sentence);
}

for (const button of all("[data-evidence]")) button.addEventListener("click", () => choose(button));
for (const plot of all(".plot[data-id]")) plot.querySelector("svg").addEventListener("click", () => choose(plot.querySelector(".item")));
for (const tag of all(".tag")) tag.addEventListener("click", () => choose(one(`.chip[data-evidence="${tag.dataset.id}"]`)));
one("main").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = step && sentences.includes(event.target) && sentences[sentences.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  goTo(next);
});
const onHippocampus = sentences.find((each) => /\bhippocampus(_left|_right)?\b/.test(each.dataset.evidence));
choose(one(".urgent .sentence") ?? onHippocampus ?? sentences[0]);
