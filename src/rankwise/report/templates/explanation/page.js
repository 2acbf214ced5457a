const FIRST_RULES = 15;
const FIRST_LISTED = 10;
const collator = new Intl.Collator("en", { numeric: true });

// Cells compare by their data-value if they have one, else by their text.
function compare(a, b) {
  if (a.dataset.value === undefined) return collator.compare(a.textContent, b.textContent);
  const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
  return x - y || Number.isNaN(y) - Number.isNaN(x);
}

const SIGN = /[<>=\u2264\u2265]/;
// Folded, with no spaces around a sign, so that "Age>=40" is "age >= 40".
const tidy = (text) =>
  folded(text).replace(/\u2264/g, "<=").replace(/\u2265/g, ">=").replace(/ ?([<>!=]+) ?/g, "$1");

// Whether the query is some of these conditions, joined by "and". Each must be whole, so that
// "age >= 4" does not find "age >= 40", except that the last may stop at its sign.
function hasConditions(parts, query) {
  return parts.some((part) =>
    part === query ||
    (SIGN.test(query.at(-1)) && part.startsWith(query)) ||
    (query.startsWith(`${part} and `) && hasConditions(parts, query.slice(part.length + 5))));
}

// For each condition: the columns that it reads, and its SQL or null.
const CONDITIONS = JSON.parse(document.querySelector("[data-conditions]").dataset.conditions);
const conditionsOf = (rule) => rule.dataset.rule.split(" ").filter(Boolean).map((k) => CONDITIONS[k]);

// A query is a column's name, whole conditions, or words that one condition holds. Conditions may
// be pasted from the page, with its "or" and "(fragile)".
function matcher(query, columns) {
  if (columns.has(query)) {
    return (row) => conditionsOf(row).some(([names]) => names.map(tidy).includes(query));
  }
  const pasted = tidy(query.replaceAll("(fragile)", "")).replace(/^(and|or) | (and|or)$/g, "");
  const rules = [query, pasted, ...pasted.split(" or ")].filter(Boolean);
  return (row) => {
    const parts = [...row.querySelectorAll(".part")].map((part) => tidy(part.textContent));
    if (SIGN.test(query)) return rules.some((rule) => hasConditions(parts, rule));
    return parts.some((part) => holdsWords(part, query));
  };
}

// Returns a function that shows the first few of some rows, and says how many that is. A click on
// the button `more` shows them all, or fewer again, by calling `update`.
function makeShortList(rows, nFirst, more, [moreText, fewerText], update) {
  let showAll = false;
  more.addEventListener("click", () => {
    showAll = !showAll;
    update();
    if (!showAll) more.scrollIntoView({ block: "nearest" });
  });
  return (matches) => {
    const shown = new Set(showAll ? matches : matches.slice(0, nFirst));
    for (const row of rows) row.hidden = !shown.has(row);
    more.textContent = showAll ? fewerText : moreText;
    more.hidden = matches.length <= nFirst;
    return shown.size ? `Showing ${commas(shown.size)} of ${commas(matches.length)}` : null;
  };
}

// Without this script, the table shows every row and the controls stay hidden.
function makeSortable(box) {
  const [body, search, group, status, more] = [
    "tbody", "input", "select", "[role=status]", "[data-more]",
  ].map((selector) => box.querySelector(selector));
  const rows = [...body.rows];
  const headings = [...box.querySelectorAll("thead th")];
  const show = makeShortList(rows, FIRST_RULES, more, ["Show all", "Show fewer"], filter);

  // The table may hold only some of the rules. These pairs count all the rules on each column.
  const unlisted = JSON.parse(box.dataset.unlisted ?? "[]");
  const columns = new Set(
    [...JSON.parse(box.dataset.columns), ...CONDITIONS.flatMap(([names]) => names)].map(tidy));

  function whyNone(query) {
    const rules = unlisted.length ? `None of the ${commas(rows.length)} rules in this table` : "No rule";
    if (columns.has(query)) return `${rules} names that column`;
    if (!SIGN.test(query)) return `${rules} matches`;
    return `${rules} has exactly these conditions. Type a column's name to see its bounds`;
  }

  function beyond(query) {
    const isNamed = (name) => columns.has(query) ? name === query
      : name.includes(query) || ` ${query.replace(/[<>!=]/g, " ")} `.includes(` ${name} `);
    return unlisted.filter(([name]) => query && isNamed(tidy(name))).slice(0, 3).map(([name, count]) =>
      `The full list has ${commas(count)} ${count === 1 ? "rule" : "rules"} on ${name}`);
  }

  function filter() {
    const query = tidy(search.value);
    const isMatch = matcher(query, columns);
    const matches = [...body.rows].filter((row) =>
      ["", row.dataset.group].includes(group.value) && isMatch(row));
    status.textContent = [show(matches) ?? whyNone(query), ...beyond(query)].join(". ");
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
  group.addEventListener("change", filter);
  for (const controls of box.querySelectorAll(".controls")) controls.hidden = false;
  whenTyped(search, filter);
}

function makeSearchable(box) {
  const [table, search, count, more] = [
    "table", "input", "[data-count]", "[data-more]",
  ].map((selector) => box.querySelector(selector));
  const rows = [...table.tBodies[0].rows];
  const names = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
  // A number is found with its separators or without.
  const plainly = (text) => tidy(text).replace(/(?<=\d),(?=\d{3})/g, "");
  const cells = rows.map((row) => [...row.cells].map((cell) => plainly(cell.textContent)));
  // What a query with a sign may be: a cell with its heading, a driver or part of a reason.
  const statements = rows.map((row) => [...row.cells].flatMap((cell, i) => {
    if (cell.matches(".drivers")) return [...cell.children].map((one) => one.textContent);
    return cell.matches(".reason") ? cell.textContent : `${names[i]}=${cell.textContent}`;
  }).map(plainly));
  // On a phone and on paper, each cell shows its heading.
  for (const row of rows) names.forEach((name, i) => { row.cells[i].dataset.label = name; });
  table.classList.add("labelled");
  const show = makeShortList(rows, FIRST_LISTED, more, ["Show every row", "Show fewer rows"], filter);

  function filter() {
    const query = plainly(search.value);
    // With a sign, the query must be whole, so that "age = 4" does not find "age = 44".
    const matches = rows.filter((row, i) => SIGN.test(query)
      ? statements[i].some((text) => ` ${text} `.includes(` ${query} `))
      : cells[i].some((text) => holdsWords(text, query)));
    count.textContent = show(matches) ?? "No listed row matches";
  }

  search.hidden = more.parentElement.hidden = false;
  whenTyped(search, filter);
}

// Returns what to tell the reader. If the browser refuses, it selects the element from `shown`.
async function copy(text, shown) {
  try {
    await navigator.clipboard.writeText(text);
    return "Copied";
  } catch {
    getSelection().selectAllChildren(shown());
    return "Press Ctrl+C";
  }
}

// The text to copy is JSON in an attribute, because the page shows control characters as escapes.
function makeCopyable(box) {
  const [button, result] = ["button", "[aria-live]"].map((name) => box.querySelector(name));
  button.addEventListener("click", async () => {
    result.textContent = await copy(JSON.parse(box.dataset.copy), () => box.querySelector("pre"));
  });
  button.parentElement.hidden = false;
}

function addSqlButton(rule) {
  const tests = conditionsOf(rule).map(([, sql]) => sql);
  const place = rule.cells ? rule.insertCell() : rule;
  if (!tests.length || tests.includes(null)) return;
  const sql = tests.join(" AND ");
  const button = element("button", { type: "button", className: "copy", textContent: "Copy SQL" });
  const shown = element("pre", { textContent: sql });
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    button.textContent = await copy(sql, () => (rule.cells?.[0] ?? rule).appendChild(shown));
  });
  button.addEventListener("blur", () => {
    button.textContent = "Copy SQL";
    shown.remove();
  });
  place.append(button);
}

document.querySelectorAll("[data-rule]").forEach(addSqlButton);
document.querySelectorAll("[data-sortable]").forEach(makeSortable);
document.querySelectorAll("[data-listing]").forEach(makeSearchable);
document.querySelectorAll("[data-copy]").forEach(makeCopyable);
