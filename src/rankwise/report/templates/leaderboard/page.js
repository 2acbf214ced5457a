// Without this script, the search and the section on one label stay hidden.
const NOT_JOINED = 127;
const CLEARLY_BETTER = 128;

const [search, status, panel] = ["#search input", "#search [role=status]", "#chosen"]
  .map((selector) => document.querySelector(selector));
const rows = [...document.querySelectorAll(".board tbody tr")];
const names = rows.map((row) => row.cells[1].textContent);
const nLabels = Number(panel.dataset.labels);
const matchups = atob(panel.dataset.matchups);

// The percentage of wins of label i against label j, plus CLEARLY_BETTER if it is so.
const matchup = (i, j) => matchups.charCodeAt(i * rows.length + j);
const isBetter = (i, j) => matchup(i, j) >= CLEARLY_BETTER;

function chance(i, j) {
  const wins = matchup(i, j) % CLEARLY_BETTER;
  return `${{ 0: "<1", 100: ">99" }[wins] ?? wins}%`;
}

// In a name, a dash or an underscore is a space.
const spaced = (text) => folded(text).replace(/[ _\p{Pd}]+/gu, " ").trim();
const foldedNames = names.map(spaced);

const chooser = (i) =>
  element("button", { type: "button", className: "name", onclick: () => goTo(i) }, names[i]);

function line(i, j) {
  const cells = matchup(i, j) === NOT_JOINED
    ? [element("td", { colSpan: 2 }, "not linked")]
    : [element("td", {}, chance(i, j)), element("td", {}, chance(j, i))];
  const name = element("th", { scope: "row" }, element("small", {}, `${j + 1}`), chooser(j));
  return element("tr", {}, name, ...cells);
}

function choose(i) {
  const fill = (box, name, text) =>
    box.querySelectorAll(`[data-${name}]`).forEach((place) => { place.textContent = text; });
  fill(panel, "name", names[i]);
  fill(panel, "position", i + 1);
  fill(panel, "range", rows[i].cells[2].textContent);
  const groups = { better: [], level: [], worse: [] };
  rows.forEach((row, j) => {
    row.ariaCurrent = i === j ? "true" : null;
    if (i !== j) groups[isBetter(j, i) ? "better" : isBetter(i, j) ? "worse" : "level"].push(j);
  });
  // The range also counts the labels that are beyond the page.
  const { low, high } = rows[i].dataset;
  const totals = { better: low - 1, level: high - low, worse: nLabels - high };
  const counts = Object.entries(groups).map(([key, group]) => {
    const box = document.getElementById(key);
    const beyond = nLabels > rows.length ? Math.max(totals[key] - group.length, 0) : 0;
    const count = group.length + beyond;
    fill(box, "count", count ? commas(count) : "none");
    fill(box, "beyond", beyond ? `Not listed: ${commas(beyond)} beyond the first ${rows.length}.` : "");
    box.querySelector("[data-if-any]").hidden = !count;
    box.querySelector("table").hidden = !group.length;
    box.querySelector("tbody").replaceChildren(...group.map((j) => line(i, j)));
    return commas(count);
  });
  fill(panel, "summary", `${counts[0]} clearly better, ${counts[1]} level and ${counts[2]} clearly worse`);
}

function goTo(i) {
  choose(i);
  panel.querySelector("h2").focus({ preventScroll: true });
  panel.scrollIntoView();
}

// Show the rows that hold every word, and return the one that Enter chooses, or -1.
function filter() {
  const query = spaced(search.value);
  const matches = foldedNames.map((name) => holdsWords(name, query));
  rows.forEach((row, i) => row.classList.toggle("unmatched", !matches[i]));
  const best = [names.indexOf(search.value), foldedNames.indexOf(query), matches.indexOf(true)]
    .find((i) => i >= 0) ?? -1;
  const among = nLabels > rows.length ? ` among the first ${rows.length}` : "";
  status.textContent = !query ? "Choose a label to see which are better, level and worse."
    : best < 0 ? `No label${among} matches.`
    : `Found ${matches.filter(Boolean).length}${among}. Enter chooses ${names[best]}.`;
  return best;
}

rows.forEach((row, i) => row.cells[1].replaceChildren(chooser(i)));
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  const best = filter();
  if (best >= 0) goTo(best);
});
panel.querySelector(".controls button").addEventListener("click", () => {
  search.focus();
  search.select();
});
for (const part of document.querySelectorAll("#search, #chosen, nav [hidden]")) part.hidden = false;
whenTyped(search, filter);
choose(0);
