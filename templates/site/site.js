// Sorting and filtering for tables. Every page reads well without this file.
"use strict";

const FILTER_FROM_ROWS = 12;
const UNKNOWN = "\u2013";
const words = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.textContent;
  if (text === UNKNOWN) return null;
  if (cell.classList.contains("t")) return text;
  return parseFloat(text.replace("\u2212", "-").replace("<", "").replace(/[$,]/g, "")) - (text[0] === "<") * 1e-9;
}

function sortBy(table, head) {
  const first = head.classList.contains("t") ? "ascending" : "descending";
  const other = first === "ascending" ? "descending" : "ascending";
  const order = head.ariaSort === first ? other : first;
  for (const each of head.parentNode.cells) each.ariaSort = each === head ? order : null;
  const sign = order === "ascending" ? 1 : -1;
  const keyed = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[head.cellIndex]), row]);
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null); // unknown values stay last
    return sign * (typeof a === "string" ? words.compare(a, b) : a - b);
  });
  const body = document.createElement("tbody");
  table.tBodies[0].remove(); // moving rows is far quicker outside the document
  for (const [, row] of keyed) body.append(row);
  table.append(body);
}

function makeSortable(table) {
  for (const head of table.tHead.rows[0].cells) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.ariaLabel = `Sort by ${head.textContent}`;
    button.addEventListener("click", () => sortBy(table, head));
    head.append(button);
  }
}

function makeFilterable(table) {
  const rows = [...table.tBodies[0].rows];
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
  input.ariaLabel = `Filter: ${table.parentNode.ariaLabel}`;
  const status = Object.assign(document.createElement("span"), { role: "status" });
  status.textContent = `${rows.length} rows`;
  let texts;
  input.addEventListener("input", () => {
    texts ??= rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
    const terms = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => (row.hidden = !terms.every((term) => texts[index].includes(term))));
    status.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  });
  const bar = Object.assign(document.createElement("div"), { className: "filter" });
  bar.append(input, status);
  table.parentNode.before(bar);
}

for (const table of document.querySelectorAll("table[data-table]")) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 3) makeSortable(table);
  if (rows >= FILTER_FROM_ROWS) makeFilterable(table);
}

function unfoldTarget() {
  const details = document.getElementById(location.hash.slice(1))?.closest("details");
  if (!details) return;
  details.open = true;
  details.scrollIntoView();
}
unfoldTarget();
addEventListener("hashchange", unfoldTarget);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));

const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentNode.scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;
