// The data that chart_entries.py and document.py write, and how its sums and series relate.
// The scripts of this folder are joined into one module, in the order that document.py gives, so no name may repeat.

const data = JSON.parse(document.getElementById("data").textContent);
export const { about, entries, words } = data;
const { levels } = about;
export const seriesLevel = levels.at(-1);

for (const level of levels) level.entries = [];

// Series on different calendars have no total. An entry without numbers then stands above them.
if (levels[0].count > 1) {
  levels.unshift({ by: [], settled: [], count: 1, entries: [] });
  for (const entry of entries) entry.level += 1;
  entries.unshift({ level: 0, labels: [], seriesCount: seriesLevel.count });
}

for (const entry of entries) {
  const level = levels[entry.level];
  level.entries.push(entry);
  entry.level = level;
  entry.isSeries = level === seriesLevel;
  entry.labels = new Map(level.settled.map((column, place) => [column, entry.labels[place]]));
  entry.name = nameBy(entry, namingColumns(entry)) || (entry.isSeries ? (about.target ?? "Forecast") : "All series");
  entry.axis = data.axes[entry.axis];
  entry.comparisons ??= [];
  entry.forecast = entry.steps?.[0] ?? [];
  entry.total = entry.totals?.[0] ?? null;
}

export const root = levels[0].entries[0];
root.exceptionCount = about.exceptionCount; // With those that belong to no one series.

// Each interval, with the places of its bounds among an entry's `steps` and `totals`. The narrowest is first.
export const intervals = about.columns.flatMap(({ kind, percent }, low) =>
  kind === "lo" ? [{ name: `${percent}% interval`, low, high: low + 1 }] : [],
);

// What a forecast is the sum of, in the order of an entry's `parts`. The kind is a class of the style sheet.
export const components = [
  { name: "Level", kind: "level" },
  { name: "Season", kind: "season" },
  ...about.drivers.map((name, place) => ({ name, kind: `driver-${place}`, isDriver: true })),
  { name: "Limits", kind: "limits" },
].map((component, place) => ({ ...component, place }));

/** The components that an entry has any of. */
export function componentsOf(entry) {
  return components.filter(({ place }) => entry.parts?.[place]);
}

/** The last plan for each step, if there is one. */
export function planOf(entry) {
  return about.hasPlan ? entry.comparisons[0]?.steps : undefined;
}

/** The columns that tell an entry from the others within a sum. Its description comes first. */
function namingColumns(entry, within) {
  const columns = entry.labels.has(about.description) ? [about.description, ...entry.level.by] : entry.level.by;
  return [...new Set(columns)].filter((column) => !within?.labels.has(column));
}

export function nameWithin(entry, within) {
  return nameBy(entry, namingColumns(entry, within)) || entry.name;
}

function nameBy(entry, columns) {
  return columns.map((column) => words[entry.labels.get(column)]).join(" · ");
}

/** What its other columns say of a series, beyond its name and what all of `within` share. */
export function description(entry, within = root) {
  const columns = [...entry.labels.keys()].filter(
    (each) => !within.labels.has(each) && !namingColumns(entry).includes(each),
  );
  return columns.flatMap((column) => {
    const text = nameBy(entry, [column]);
    if (entry.name.split(/ [·/] /).includes(text)) return [];
    return /\p{L}/u.test(text) ? text : `${about.labels[column]} ${text}`; // A bare code says nothing.
  });
}

/** Whether each member of `lower` lies within one of `upper`, which has fewer. */
function splits(lower, upper) {
  const isFiner = lower === seriesLevel || lower.count > upper.count;
  return upper !== seriesLevel && isFiner && upper.by.every((column) => lower.settled.includes(column));
}

export function contains(sum, entry) {
  return sum.level.by.every((column) => sum.labels.get(column) === entry.labels.get(column));
}

export function partsOf(entry, level) {
  return entry.isSeries ? [entry] : level.entries.filter((part) => contains(entry, part));
}

/** The columns of a level that differ within a sum. */
function columnsWithin(entry, level) {
  return level.by.filter((column) => !entry.labels.has(column));
}

export function levelName(level, within = root) {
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

/** Whether it crosses two coarser levels under this sum, neither of which lies within the other. */
function isCrossing(level, entry) {
  const between = levels.filter((each) => splits(each, entry.level) && splits(level, each));
  return between.some((one) => between.some((other) => one !== other && !splits(one, other) && !splits(other, one)));
}

/** The levels by which a sum can be broken down, the coarsest first. Crossed columns are reached one at a time. */
export function levelsUnder(entry) {
  const isOffered = (level) => {
    const divides = partsOf(entry, level).some((part) => part.seriesCount < entry.seriesCount);
    return divides && !isCrossing(level, entry);
  };
  const lower = levels.filter((level) => splits(level, entry.level) && (level === seriesLevel || isOffered(level)));
  return lower.sort((a, b) => a.count - b.count);
}

/** A chain of sums from the grand total down to this entry's parent, through the finest levels. */
export function sumsAbove(entry) {
  const upper = levels.filter((level) => splits(entry.level, level)).sort((a, b) => b.count - a.count);
  const parent = upper.map((level) => level.entries.find((sum) => contains(sum, entry))).find(Boolean);
  return parent ? [...sumsAbove(parent), parent] : [];
}

/** The sum of everything that has this entry's value in a column, if the page holds it. */
export function sumBy(entry, column) {
  return levelBy(column)?.entries.find((sum) => contains(sum, entry));
}

/** The forecast against what it is compared with, like for like, as a fraction. */
export function changeOf(comparison) {
  return comparison?.before > 0 ? comparison.now / comparison.before - 1 : null;
}

export function startOf(entry) {
  return entry.axis?.times[entry.history.length];
}
