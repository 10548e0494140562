
// After report.js, which shows a chosen sentence's evidence and regions. This adds the reason for its verdict.
one(".cards").prepend(one("#reasons"));
document.addEventListener("regions", () => {
  all(".reason").forEach((reason, number) => (reason.hidden = sentences[number].getAttribute("aria-pressed") !== "true"));
});

for (const button of all("[data-sentence]")) button.addEventListener("click", () => goTo(sentences[button.dataset.sentence]));
// A sentence is a span, because a button cannot wrap within a paragraph, so it needs a button's keys.
one("article").addEventListener("keydown", (event) => {
  if (!["Enter", " "].includes(event.key) || !sentences.includes(event.target)) return;
  event.preventDefault();
  choose(event.target);
});
choose(one(".sentence.contradicted") ?? one(".sentence.unverifiable") ?? one(".sentence.supported") ?? sentences[0]);
