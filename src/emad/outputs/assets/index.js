const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const SLICES = 4; // in each picture, side by side
const STORAGE_KEY = `emad index ${location.pathname}`;
const collator = new Intl.Collator("en", { numeric: true });

const search = one("#search");
const selects = all("select");
const warningBoxes = all("[data-warning]");
const headings = all("thead th");
const enlargeAll = one("#enlarge-all");
const rows = all("tbody tr").map((element) => {
  const order = JSON.parse(element.dataset.order); // a key for each column, the first being the id
  const picture = element.querySelector(".picture button");
  return { element, order, id: order[0], tags: JSON.parse(element.dataset.tags), warnings: element.dataset.warnings.split(" "), picture };
});
const scanned = rows.filter((row) => row.picture);
const isEnlarged = (row) => row.element.classList.contains("enlarged");
let sorts = []; // [column, sign], the latest last: earlier ones break its ties

function filter() {
  const text = search.value.trim().toLowerCase();
  const chosen = selects.filter((select) => select.value);
  const ticked = warningBoxes.filter((box) => box.checked);
  const matches = (row) =>
    row.id.toLowerCase().includes(text) &&
    chosen.every((select) => row.tags[select.dataset.filter].includes(select.value)) &&
    ticked.every((box) => row.warnings.includes(box.dataset.warning));
  for (const row of rows) row.element.hidden = !matches(row);
  const shown = rows.filter(matches).length;
  one("#count").textContent = `${shown} of ${rows.length}`;
  one("#no-match").hidden = shown > 0;
  one(".filters .clear").hidden = !(text || chosen.length || ticked.length);
}

function clearFilters() {
  for (const control of [search, ...selects]) control.value = "";
  for (const box of warningBoxes) box.checked = false;
  filter();
  search.focus();
}

function sort(column, sign) {
  sorts = [...sorts.filter(([other]) => other !== column), [column, sign]];
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = column ? (first, second) => first - second : collator.compare;
  rows.sort((first, second) => sign * compare(first.order[column], second.order[column]));
  one("tbody").append(...rows.map((row) => row.element));
}

function setEnlarged(row, enlarged) {
  if (enlarged === isEnlarged(row)) return;
  row.element.classList.toggle("enlarged", enlarged);
  row.picture.setAttribute("aria-expanded", enlarged);
  const image = row.picture.firstElementChild;
  if (enlarged) {
    for (let slice = 1; slice < SLICES; slice++) {
      const copy = Object.assign(image.cloneNode(), { alt: "" });
      copy.style.setProperty("--slice", slice);
      row.picture.append(copy);
    }
    row.picture.after(Object.assign(one("#key").cloneNode(true), { id: "", className: "key" }));
  } else {
    row.picture.replaceChildren(image);
    row.element.querySelector(".key").remove();
  }
}

function nameEnlargeAll() {
  if (enlargeAll) enlargeAll.textContent = `${scanned.every(isEnlarged) ? "Shrink" : "Enlarge"} all outlines`;
}

// A browser keeps no page that it opened from disk, so the way back from a report loads this one anew.
// The tab's own storage lasts until the tab is closed. Where the browser forbids it, the index starts afresh.
function remember() {
  const state = {
    search: search.value,
    choices: selects.map((select) => select.value),
    ticked: warningBoxes.map((box) => box.checked),
    sorts,
    enlarged: scanned.filter(isEnlarged).map((row) => row.id),
    link: document.activeElement?.getAttribute("href"),
    top: scrollY,
  };
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(state));
  } catch {}
}

function remembered() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    return null;
  }
}

function restore(state) {
  search.value = state.search;
  selects.forEach((select, number) => {
    select.value = state.choices[number];
    if (select.selectedIndex < 0) select.value = ""; // a later run of the batch left no one with that choice
  });
  warningBoxes.forEach((box, number) => (box.checked = state.ticked[number]));
  for (const [column, sign] of state.sorts) sort(column, sign);
  for (const row of scanned) setEnlarged(row, state.enlarged.includes(row.id));
  nameEnlargeAll();
  filter();
  all("tbody a").find((link) => link.getAttribute("href") === state.link)?.focus({ preventScroll: true });
  history.scrollRestoration = "manual";
  scrollTo(0, state.top);
}

for (const control of [search, ...selects, ...warningBoxes]) control.addEventListener("input", filter);
for (const button of all(".clear")) button.addEventListener("click", clearFilters);
all("thead button").forEach((button, column) =>
  button.addEventListener("click", () => sort(column, headings[column].getAttribute("aria-sort") === "ascending" ? -1 : 1)),
);
for (const row of scanned) {
  row.picture.addEventListener("click", () => {
    setEnlarged(row, !isEnlarged(row));
    nameEnlargeAll();
    row.element.scrollIntoView({ block: "nearest" });
  });
}
enlargeAll?.addEventListener("click", () => {
  const enlarged = !scanned.every(isEnlarged);
  for (const row of scanned) setEnlarged(row, enlarged);
  nameEnlargeAll();
});
addEventListener("pagehide", remember);

const state = remembered();
if (state) restore(state);
else filter();
