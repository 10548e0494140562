// Narrows the list of patients to the rows that have every word of the search.

const search = document.getElementById("search");

function narrow() {
  const words = search.value.toLowerCase().split(/\s+/);
  const rows = [...document.querySelectorAll("#patients tbody tr")];
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  const found = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").textContent = found === rows.length ? found : `${found} of ${rows.length}`;
  document.getElementById("none-found").hidden = found > 0;
}

search?.addEventListener("input", narrow);
