const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.querySelector("#search");
const rows = all("tbody tr").map((element) => ({
  element,
  tags: JSON.parse(element.dataset.tags),
  order: JSON.parse(element.dataset.order), // a key for each column, the first being the id
}));
const collator = new Intl.Collator("en", { numeric: true });

function filter() {
  const chosen = all("select").filter((select) => select.value);
  for (const { element, tags, order } of rows) {
    const named = order[0].toLowerCase().includes(search.value.trim().toLowerCase());
    element.hidden = !(named && chosen.every((select) => tags[select.dataset.filter].includes(select.value)));
  }
  document.querySelector("#count").textContent = `${rows.filter((row) => !row.element.hidden).length} of ${rows.length}`;
}

function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of all("thead th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const column = heading.cellIndex;
  const compare = column ? (first, second) => first - second : collator.compare;
  rows.sort((first, second) => sign * compare(first.order[column], second.order[column]));
  document.querySelector("tbody").append(...rows.map((row) => row.element));
}

for (const control of all("select, input")) control.addEventListener("input", filter);
for (const button of all("thead button")) button.addEventListener("click", () => sort(button.parentElement));
addEventListener("pageshow", filter); // a browser restores the filters on the way back from a report
