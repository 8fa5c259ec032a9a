// The data that entries.py and contents.py write, and how its sums and series relate.
// The scripts of this folder are joined into one module, in the order that writing.py gives.

const { about, entries, words, axes } = JSON.parse(document.getElementById("data").textContent);
const { levels } = about;
const seriesLevel = levels.at(-1);

for (const level of levels) level.entries = [];

// Series on different calendars have no total. An entry without numbers then stands above them.
if (levels[0].count > 1) {
  levels.unshift({ by: [], settled: [], count: 1, entries: [] });
  for (const entry of entries) entry.level += 1;
  entries.unshift({ level: 0, labels: [], seriesCount: seriesLevel.count });
}

for (const [place, entry] of entries.entries()) {
  const level = levels[entry.level];
  level.entries.push(entry);
  entry.level = level;
  entry.isSeries = level === seriesLevel;
  entry.link = `#${place}`;
  entry.labels = new Map(level.settled.map((column, place) => [column, entry.labels[place]]));
  entry.name = nameBy(entry, level.by) || (entry.isSeries ? about.target : "All series");
  entry.axis = axes[entry.axis];
  entry.forecast = entry.steps?.[0] ?? [];
  entry.total = entry.totals?.[0] ?? null;
}

const root = levels[0].entries[0];
root.exceptionCount = about.exceptionCount; // With those that belong to no one series.

// Each interval, with the places of its bounds among an entry's `steps` and `totals`. The narrowest is first.
const intervals = about.columns.flatMap(({ kind, percent }, low) =>
  kind === "lo" ? [{ name: `${percent}% interval`, low, high: low + 1 }] : [],
);
const baselinePlace = about.columns.findIndex(({ kind }) => kind === "baseline");

function nameBy(entry, columns) {
  return columns.map((column) => words[entry.labels.get(column)]).join(" · ");
}

/** What its other columns say of a series, beyond its name and what all of `within` share. */
function description(entry, within = root) {
  const columns = [...entry.labels.keys()].filter((each) => !within.labels.has(each) && !entry.level.by.includes(each));
  return columns.flatMap((column) => {
    const text = nameBy(entry, [column]);
    if (!/\p{L}/u.test(text)) return `${about.labels[column]} ${text}`; // A bare code says nothing.
    return entry.name.includes(text) ? [] : text;
  });
}

/** Whether each member of `lower` lies within one of `upper`, which has fewer. */
function splits(lower, upper) {
  const isFiner = lower === seriesLevel || lower.count > upper.count;
  return upper !== seriesLevel && isFiner && upper.by.every((column) => lower.settled.includes(column));
}

function contains(sum, entry) {
  return sum.level.by.every((column) => sum.labels.get(column) === entry.labels.get(column));
}

function partsOf(entry, level) {
  return entry.isSeries ? [entry] : level.entries.filter((part) => contains(entry, part));
}

/** The columns of a level that differ within a sum. */
function columnsWithin(entry, level) {
  return level.by.filter((column) => !entry.labels.has(column));
}

function levelName(level, within = root) {
  return level === seriesLevel
    ? "Series"
    : finest(columnsWithin(within, level), level)
        .map((column) => about.labels[column])
        .join(" × ");
}

/** The last column alone if each of its values has one member, as a region does among states and regions. */
function finest(columns, level) {
  const last = new Set(level.entries.map((entry) => entry.labels.get(columns.at(-1))));
  return last.size === level.count ? columns.slice(-1) : columns;
}

function levelBy(column) {
  return levels.find((level) => level !== seriesLevel && level.by.length === 1 && level.by[0] === column);
}

/** The levels by which a sum can be broken down, the coarsest first. Crossed columns are reached one at a time. */
function levelsUnder(entry) {
  const isOffered = (level) => {
    const columns = columnsWithin(entry, level);
    const divides = partsOf(entry, level).some((part) => part.seriesCount < entry.seriesCount);
    return divides && (columns.length === 1 || !columns.every(levelBy));
  };
  const lower = levels.filter((level) => splits(level, entry.level) && (level === seriesLevel || isOffered(level)));
  return lower.sort((a, b) => a.count - b.count);
}

/** A chain of sums from the grand total down to this entry's parent, through the finest levels. */
function sumsAbove(entry) {
  const upper = levels.filter((level) => splits(entry.level, level)).sort((a, b) => b.count - a.count);
  const parent = upper.map((level) => level.entries.find((sum) => contains(sum, entry))).find(Boolean);
  return parent ? [...sumsAbove(parent), parent] : [];
}

/** The sum of everything that has this entry's value in a column, if the page holds it. */
function sumBy(entry, column) {
  return levelBy(column)?.entries.find((sum) => contains(sum, entry));
}

/** The forecast over the horizon against the past that it is compared with, as a fraction. */
function changeOf(entry) {
  return entry.total !== null && entry.before > 0 ? entry.total / entry.before - 1 : null;
}

function startOf(entry) {
  return entry.axis?.times[entry.history.length];
}
