"use strict";

const FIRST_ROWS = 15;
const FIRST_LISTED = 10;
const collator = new Intl.Collator("en", { numeric: true });

// Cells compare by their data-value if they have one, else by their text.
function compare(a, b) {
  if (a.dataset.value === undefined) return collator.compare(a.textContent, b.textContent);
  const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
  return x - y || Number.isNaN(y) - Number.isNaN(x);
}

const commas = (number) => number.toLocaleString("en");
const SIGN = /[<>=\u2264\u2265]/;
// Lower case, with no spaces around a sign, so that "Age>=40" is "age >= 40".
const tidy = (text) =>
  text.toLowerCase().replace(/\u2264/g, "<=").replace(/\u2265/g, ">=").replace(/\s+/g, " ")
    .replace(/ ?([<>!=]+) ?/g, "$1").trim();

// Whether the query is some of these conditions, joined by "and". Each must be whole, so that
// "age >= 4" does not find "age >= 40", except that the last may stop at its sign.
function hasConditions(parts, query) {
  return parts.some((part) =>
    part === query ||
    (SIGN.test(query.at(-1)) && part.startsWith(query)) ||
    (query.startsWith(`${part} and `) && hasConditions(parts, query.slice(part.length + 5))));
}

function matchesQuery(cell, query) {
  const parts = [...cell.querySelectorAll(".part")].map((part) => tidy(part.textContent));
  if (parts.length && SIGN.test(query)) return hasConditions(parts, query);
  return query.split(" ").every((word) => tidy(cell.textContent).includes(word));
}

// Without this script, the table shows every row and the controls stay hidden.
function makeSortable(box) {
  const [body, search, group, status, more] = [
    "tbody", "input", "select", "[role=status]", "[data-more]",
  ].map((selector) => box.querySelector(selector));
  const rows = [...body.rows];
  const headings = [...box.querySelectorAll("thead th")];
  let showAll = false;

  // The table may hold only some of the rules. These pairs count all the rules on each column.
  const unlisted = JSON.parse(box.dataset.unlisted ?? "[]");

  function beyond(query) {
    const isNamed = (name) => name.includes(query) || ` ${query.replace(/[<>!=]/g, " ")} `.includes(` ${name} `);
    return unlisted.filter(([name]) => query && isNamed(tidy(name))).slice(0, 3).map(([name, count]) =>
      `The full list has ${commas(count)} ${count === 1 ? "rule" : "rules"} on ${name}`);
  }

  function filter() {
    const query = tidy(search.value);
    const matches = [...body.rows].filter((row) =>
      ["", row.dataset.group].includes(group.value) && matchesQuery(row.cells[0], query));
    const shown = new Set(showAll ? matches : matches.slice(0, FIRST_ROWS));
    for (const row of rows) row.hidden = !shown.has(row);
    status.textContent = [
      shown.size ? `Showing ${commas(shown.size)} of ${commas(matches.length)}`
        : unlisted.length ? `None of the ${commas(rows.length)} rules in this table matches`
        : "No match",
      ...beyond(query),
    ].join(". ");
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
  // After Back, a browser may put the old text in the controls, and sends no event for that.
  addEventListener("pageshow", () => setTimeout(filter));
  more.addEventListener("click", () => {
    showAll = !showAll;
    filter();
    if (!showAll) more.scrollIntoView({ block: "nearest" });
  });
  for (const controls of box.querySelectorAll(".controls")) controls.hidden = false;
  filter();
}

function makeFolding(box) {
  const rows = [...box.querySelector("tbody").rows];
  const [count, more] = ["[data-count]", "[data-more]"].map((name) => box.querySelector(name));
  function show(most) {
    rows.forEach((row, i) => { row.hidden = i >= most; });
    count.textContent = `Showing ${commas(most)} of ${commas(rows.length)}`;
    more.textContent = most < rows.length ? "Show every row" : "Show fewer rows";
  }
  if (rows.length <= FIRST_LISTED) return;
  more.addEventListener("click", () => {
    const isFolded = rows.at(-1).hidden;
    show(isFolded ? rows.length : FIRST_LISTED);
    if (!isFolded) more.scrollIntoView({ block: "nearest" });
  });
  more.parentElement.hidden = false;
  show(FIRST_LISTED);
}

// The text to copy is JSON in an attribute, because the page shows control characters as escapes.
function makeCopyable(box) {
  const [button, result] = ["button", "[aria-live]"].map((name) => box.querySelector(name));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(JSON.parse(box.dataset.copy));
      result.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(box.querySelector("pre"));
      result.textContent = "The browser refused. The text is selected, so press Ctrl+C or \u2318C.";
    }
  });
  button.parentElement.hidden = false;
}

document.querySelectorAll("[data-sortable]").forEach(makeSortable);
document.querySelectorAll("[data-listing]").forEach(makeFolding);
document.querySelectorAll("[data-copy]").forEach(makeCopyable);
