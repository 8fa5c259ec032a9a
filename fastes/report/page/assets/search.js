// Find sums and series by the words of their ids and descriptive columns, in any order and without case or accents.

const MOST_MATCHES = 12;
const searchBox = byId("search");
let matches = [];
let chosenMatch = 0;

function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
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
  const found = query ? find(query) : [];
  matches = found.slice(0, MOST_MATCHES);
  byId("matches").replaceChildren(...matches.map(matchOption));
  const absent = seriesLevel.count - seriesLevel.entries.length;
  const count = found.length > MOST_MATCHES ? `The first ${MOST_MATCHES} of ${whole(found.length)} matches.` : "";
  const nothing = `Nothing matches.${absent ? ` The page leaves out ${counted(absent, "series")}.` : ""}`;
  byId("match-count").textContent = found.length ? count : nothing;
  openMatches(Boolean(query));
  chooseMatch(0);
}

function matchOption(entry, place) {
  const kind = entry.isSeries
    ? isolated(description(entry))
    : `${levelName(entry.level) || "total"}, ${counted(entry.seriesCount, "series")}`;
  const properties = { id: `match-${place}`, role: "option", onclick: () => goTo(entry) };
  return element("div", properties, element("bdi", {}, entry.name), element("small", {}, kind));
}

function openMatches(isOpen) {
  byId("popup").hidden = !isOpen;
  searchBox.ariaExpanded = isOpen;
}

function chooseMatch(place) {
  const options = byId("matches").children;
  chosenMatch = (place + options.length) % options.length;
  for (const option of options) option.ariaSelected = option === options[chosenMatch];
  options[chosenMatch]?.scrollIntoView({ block: "nearest" });
  searchBox.setAttribute("aria-activedescendant", options[chosenMatch]?.id ?? "");
}

function goTo(entry) {
  searchBox.value = "";
  showMatches();
  byId("name").focus();
  location.hash = entry.link;
}

byId("finder").hidden = entries.length === 1;
searchBox.addEventListener("input", showMatches);
searchBox.addEventListener("focus", showMatches);
searchBox.addEventListener("blur", () => openMatches(false));
byId("popup").addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
searchBox.addEventListener("keydown", (event) => {
  if (event.isComposing || !matches.length || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Enter") goTo(matches[chosenMatch]);
  else chooseMatch(chosenMatch + (event.key === "ArrowDown" ? 1 : -1));
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
