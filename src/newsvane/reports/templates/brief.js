const search = document.getElementById("search");
const ticker = document.getElementById("ticker");
const rows = [...document.querySelectorAll("[data-ticker]")].map((row) => [row, row.textContent.toLowerCase()]);
const groups = [...document.querySelectorAll("details, section")];

function narrow() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const narrowed = words.length > 0 || ticker.value !== "";
  for (const [row, text] of rows) {
    row.hidden = !words.every((word) => text.includes(word)) || !["", row.dataset.ticker].includes(ticker.value);
  }
  for (const group of groups) {
    group.hidden = narrowed && !group.querySelector("[data-ticker]:not([hidden])");
    if (group.tagName === "DETAILS") group.open = narrowed;
  }
  document.getElementById("nothing").hidden = !narrowed || rows.some(([row]) => !row.hidden);
}

search.addEventListener("input", narrow);
ticker.addEventListener("change", narrow);
document.getElementById("tools").hidden = false;
