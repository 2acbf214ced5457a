"use strict";

// What the scripts of all pages share. Each of them follows this one.
const PLAIN_LETTERS = { "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "ς": "σ" };

const commas = (number) => number.toLocaleString("en");

// Text in lower case, without accents, and with single spaces.
const folded = (text) =>
  text.normalize("NFKD").toUpperCase().toLowerCase().replace(/(?<=\p{L})\p{M}+/gu, "")
    .replace(/./gu, (letter) => PLAIN_LETTERS[letter] ?? letter).replace(/\s+/g, " ").trim();

// Whether folded text holds every word of a folded query, in any order.
const holdsWords = (text, query) => query.split(" ").every((word) => text.includes(word));

// After Back, a browser may put the old text in the controls, and sends no event for that.
function whenTyped(search, update) {
  search.addEventListener("input", update);
  addEventListener("pageshow", () => setTimeout(update));
  update();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

