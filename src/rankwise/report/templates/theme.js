"use strict";

const FIRST_ROWS = 15;
const collator = new Intl.Collator("en", { numeric: true });

// Cells compare by their data-value if they have one, else by their text.
function compare(a, b) {
  if (a.dataset.value === undefined) return collator.compare(a.textContent, b.textContent);
  const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
  return x - y || Number.isNaN(y) - Number.isNaN(x);
}

// Without this script, the table shows every row and the controls stay hidden.
function makeSortable(box) {
  const [body, search, group, status, more] = [
    "tbody", "input", "select", "[role=status]", "[data-more]",
  ].map((selector) => box.querySelector(selector));
  const rows = [...body.rows];
  const headings = [...box.querySelectorAll("thead th")];
  let showAll = false;

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = [...body.rows].filter((row) => {
      const text = row.cells[0].textContent.toLowerCase();
      return ["", row.dataset.group].includes(group.value) && words.every((w) => text.includes(w));
    });
    const shown = new Set(showAll ? matches : matches.slice(0, FIRST_ROWS));
    for (const row of rows) row.hidden = !shown.has(row);
    status.textContent = shown.size ? `Showing ${shown.size} of ${matches.length}` : "No match";
    more.textContent = showAll ? "Show fewer" : "Show all";
    more.hidden = matches.length <= FIRST_ROWS;
  }

  function sort(heading, firstOrder) {
    const reversed = { ascending: "descending", descending: "ascending" };
    const order = reversed[heading.getAttribute("aria-sort")] ?? firstOrder;
    const sign = order === "ascending" ? 1 : -1;
    const i = heading.cellIndex;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    body.append(...[...rows].sort((a, b) => sign * compare(a.cells[i], b.cells[i])));
    filter();
  }

  for (const heading of headings) {
    const button = heading.querySelector("button");
    button.addEventListener("click", () => sort(heading, button.dataset.order));
  }
  search.addEventListener("input", filter);
  group.addEventListener("change", filter);
  more.addEventListener("click", () => {
    showAll = !showAll;
    filter();
    if (!showAll) more.scrollIntoView({ block: "nearest" });
  });
  for (const controls of box.querySelectorAll(".controls")) controls.hidden = false;
  filter();
}

document.querySelectorAll("[data-sortable]").forEach(makeSortable);

// In a notebook's frame, a link to "#notes" would resolve against the notebook's own address.
if (location.protocol === "about:") {
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      scrollTo(0, document.querySelector(link.getAttribute("href")).offsetTop);
    });
  }
}
