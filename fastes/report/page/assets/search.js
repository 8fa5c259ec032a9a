// Find sums and series by the words of their ids and descriptive columns, in any order and without case or accents.

import { byId, element, isolated } from "./elements.js";
import { counted, whole } from "./formats.js";
import { goTo } from "./navigation.js";
import { description, entries, levelName, seriesLevel, words } from "./report.js";

const MATCHES_AT_ONCE = 50;
// Letters that Unicode does not split into a plain letter and an accent.
const PLAIN_LETTERS = {
  ł: "l",
  ø: "o",
  đ: "d",
  ð: "d",
  ħ: "h",
  ı: "i",
  ŧ: "t",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  þ: "th",
  ς: "σ",
};
const searchBox = byId("search");
let matches = [];
let chosenMatch = 0;

function folded(text) {
  const bare = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
  return bare.replace(/\P{ASCII}/gu, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

/** A name that is the query comes first, then names that hold it, then the rest; and of those, the largest. */
function find(query) {
  const terms = query.split(/\s+/);
  const found = entries.filter((entry) => {
    entry.foldedName ??= folded(entry.name);
    entry.foldedText ??= folded([entry.name, ...[...entry.labels.values()].map((word) => words[word])].join(" "));
    return terms.every((term) => entry.foldedText.includes(term));
  });
  const fit = ({ foldedName }) => (foldedName === query) + terms.every((term) => foldedName.includes(term));
  return found.sort((a, b) => fit(b) - fit(a) || Math.abs(b.total) - Math.abs(a.total));
}

function showMatches() {
  const query = folded(searchBox.value);
  matches = query ? find(query) : [];
  byId("matches").replaceChildren();
  listMoreMatches();
  const absent = seriesLevel.count - seriesLevel.entries.length;
  const count = matches.length > 1 ? `${whole(matches.length)} matches.` : "";
  const nothing = `Nothing matches.${absent ? ` The page leaves out ${counted(absent, "series")}.` : ""}`;
  byId("match-count").textContent = matches.length ? count : nothing;
  openMatches(Boolean(query));
  chooseMatch(0);
}

/** The list grows as it is scrolled, so that typing stays quick. */
function listMoreMatches() {
  const listed = byId("matches").childElementCount;
  const more = matches.slice(listed, listed + MATCHES_AT_ONCE);
  byId("matches").append(...more.map((entry, place) => matchOption(entry, listed + place)));
}

function matchOption(entry, place) {
  const kind = entry.isSeries
    ? isolated(description(entry))
    : `${levelName(entry.level) || "total"}, ${counted(entry.seriesCount, "series")}`;
  const properties = { id: `match-${place}`, role: "option", onclick: () => openMatch(entry) };
  return element("div", properties, element("bdi", {}, entry.name), element("small", {}, kind));
}

function openMatches(isOpen) {
  byId("popup").hidden = !isOpen;
  searchBox.ariaExpanded = isOpen;
}

function chooseMatch(place) {
  const options = byId("matches").children;
  if (place >= options.length) listMoreMatches();
  chosenMatch = Math.max(0, Math.min(place, options.length - 1));
  for (const option of options) option.ariaSelected = option === options[chosenMatch];
  options[chosenMatch]?.scrollIntoView({ block: "nearest" });
  searchBox.setAttribute("aria-activedescendant", options[chosenMatch]?.id ?? "");
}

function openMatch(entry) {
  searchBox.value = "";
  showMatches();
  byId("name").focus();
  goTo(entry);
}

byId("finder").hidden = entries.length === 1;
searchBox.addEventListener("input", showMatches);
searchBox.addEventListener("focus", showMatches);
searchBox.addEventListener("blur", () => openMatches(false));
byId("matches").addEventListener("scroll", ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) listMoreMatches();
});
byId("popup").addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
searchBox.addEventListener("keydown", (event) => {
  if (event.isComposing || !matches.length || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Enter") openMatch(matches[chosenMatch]);
  else chooseMatch(chosenMatch + (event.key === "ArrowDown" ? 1 : -1));
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
