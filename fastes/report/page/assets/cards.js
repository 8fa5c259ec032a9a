// The head of a view: where it lies, what it is, and its figures over the whole horizon.

import { element, fill, isolated, link, remark } from "./elements.js";
import { between, counted, percent, timeAt, totalBounds, totalOf, whole } from "./formats.js";
import { addressOf, linkAlong } from "./navigation.js";
import { about, changeOf, entries, intervals, nameWithin, root, sumBy, words } from "./report.js";

/** What the whole report is of. */
export function showAbout() {
  const lastTime = ({ axis, history }) => axis?.times[history.length - 1] ?? -Infinity;
  const latest = entries.reduce((a, b) => (lastTime(b) > lastTime(a) ? b : a));
  const measure = about.unit ? `${about.target ? `${about.target}, in` : "In"} ${about.unit}` : about.target;
  const last =
    latest.axis && `Data up to ${about.dated ? "" : "period "}${timeAt(latest.axis, latest.history.length - 1)}`;
  fill("about", isolated([measure, last, about.source && `From ${about.source}`].filter(Boolean)));
}

export function showHead(entry, trail) {
  const crumb = (sum, place) => link(linkAlong(trail.slice(0, place + 1)), nameWithin(sum, trail[place - 1]));
  fill(
    "trail",
    trail.map((sum, place) => element("span", {}, crumb(sum, place))),
  );
  fill("name", entry.name);
  fill("facts", facts(entry));
  fill("failure", entry.failure);
  fill("cards", entry.total === null ? [] : cards(entry));
}

function facts(entry) {
  const described = [...entry.labels].filter(
    ([column]) => column !== about.description && !(entry.isSeries && entry.level.by.every((each) => each === column)),
  );
  const labels = described.map(([column, word]) => {
    const sum = sumBy(entry, column);
    const value =
      sum && sum !== entry ? link(`#${addressOf(sum)}`, words[word]) : element("b", { dir: "auto" }, words[word]);
    return element("span", {}, element("bdi", {}, about.labels[column]), " ", value);
  });
  return [!entry.isSeries && element("span", {}, membersOf(entry)), ...labels];
}

function membersOf({ seriesCount, failedCount, endedCount }) {
  const absent = [
    failedCount && `${whole(failedCount)} failed (not in the sum)`,
    endedCount && `${whole(endedCount)} ended early (missing from some or all periods ahead)`,
  ].filter(Boolean);
  return counted(seriesCount, "series") + (absent.length ? `, of which ${absent.join(" and ")}` : "");
}

function cards(entry) {
  const card = (title, figure, ...lines) =>
    element(
      "div",
      { className: "card" },
      element("h2", {}, title),
      element("strong", {}, figure),
      lines.map((line) => line && remark(line)),
    );
  const bounds = (interval) => totalBounds(entry, interval);
  const [first, last] = [entry.history.length, entry.axis.times.length - 1].map((place) => timeAt(entry.axis, place));
  const dates =
    about.horizon === 1 ? first : entry.forecast.length < about.horizon ? `from ${first}` : between(first, last);
  const [narrowest, ...wider] = intervals;
  return [
    card(
      about.horizon > 1 ? `Forecast for ${counted(about.horizon, about.step)}` : "Forecast",
      totalOf(entry, entry.total),
      about.dated ? dates : `Period: ${dates}`,
    ),
    narrowest && card(narrowest.name, bounds(narrowest), ...wider.map((each) => `${each.name}: ${bounds(each)}`)),
    ...entry.comparisons.map(
      (each, place) =>
        each &&
        card(
          about.comparisons[place] +
            (each.stepCount < about.horizon ? `, for ${counted(each.stepCount, about.step)}` : ""),
          totalOf(entry, each.before),
          changeInWords(changeOf(each)),
          scopeOf(entry, each),
          entry === root &&
            place === 0 &&
            about.vanishedCount > 0 &&
            `Left out: ${counted(about.vanishedCount, "series")} no longer in the data`,
        ),
    ),
    card(
      "Exceptions",
      whole(entry.exceptionCount),
      entry.exceptionCount ? "listed under the chart" : "nothing to look at",
    ),
  ];
}

/** What a comparison covers, if that is not the whole forecast. */
function scopeOf(entry, { now, seriesCount, stepCount }) {
  const shared = [
    seriesCount < entry.seriesCount && `${whole(seriesCount)} of the ${counted(entry.seriesCount, "series")}`,
    stepCount < about.horizon && `${whole(stepCount)} of the ${counted(about.horizon, about.step)}`,
  ].filter(Boolean);
  if (!shared.length && totalOf(entry, now) === totalOf(entry, entry.total)) return "";
  return `Like for like: now ${totalOf(entry, now)}, over ${shared.join(" and ") || "the periods that both have"}`;
}

function changeInWords(change) {
  if (change === null) return "";
  if (Math.abs(change) < 0.0005) return "the forecast is the same";
  return `the forecast is ${percent(Math.abs(change))} ${change > 0 ? "higher" : "lower"}`;
}
