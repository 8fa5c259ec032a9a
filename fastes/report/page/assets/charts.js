// The two charts of a sum or series: its history and forecast, and what makes that forecast.

import { choices, element, fill, heading, remark } from "./elements.js";
import { between, componentText, fixed, signed, stepOf } from "./formats.js";
import { Frame } from "./frame.js";
import { components, componentsOf, intervals, planOf, words } from "./report.js";
import { componentTable } from "./tables.js";

const RECENT = { steps: 104, horizons: 5, beforeMark: 8 };

export function showChart(entry) {
  const count = entry.history?.length ?? 0;
  if (!count) return fill("chart");
  const sinceMarks = entry.marks.map(([, start]) => count - start + RECENT.beforeMark);
  const recent = Math.max(RECENT.steps, RECENT.horizons * entry.forecast.length, ...sinceMarks);
  const spans = count > 1.6 * recent ? [recent, count] : [count];
  const body = element("div");
  const names = ["Recent", "Longer history"].slice(0, spans.length);
  const buttons = choices("History shown", names, (place) =>
    body.replaceChildren(historyChart(entry, count - spans[place])),
  );
  const ahead = [
    ["Forecast", "stroke forecast"],
    planOf(entry) && ["Last plan", "stroke plan"],
    ...intervals.map(({ name }, place) => [name, place ? "wide forecast" : "narrow forecast"]),
  ];
  fill(
    "chart",
    heading("History and forecast", legend([["History", "stroke actual"], ...(entry.failure ? [] : ahead)]), buttons),
    body,
  );
}

function legend(keys) {
  const key = ([name, className]) => element("span", {}, element("i", { className }), element("bdi", {}, name));
  return element("div", { className: "legend" }, keys.filter(Boolean).map(key));
}

function historyChart(entry, first) {
  const origin = entry.history.length;
  const [history, plan] = [entry.history.slice(first), planOf(entry) ?? []];
  const frame = new Frame(entry.axis, first, origin + entry.forecast.length, [history, plan, ...entry.steps].flat());
  return frame.chart({
    label: `History and forecast of ${entry.name}`,
    shapes: [
      ...intervals.map(({ low, high }) => frame.band(origin, entry.steps[low], entry.steps[high], "forecast")),
      frame.line(first, history, "actual"),
      frame.line(origin - 1, [history.at(-1), entry.forecast[0] ?? null], "forecast joint"),
      frame.line(origin, entry.forecast, "forecast"),
      frame.line(origin, plan, "plan"),
    ],
    overlays: exceptionMarks(entry, frame),
    lanes: drivers().map((driver, place) => driverLane(entry, frame, driver, entry.past[place])),
    readout: (place) => [
      ...(place < origin ? pastRows(entry, place) : comingRows(entry, place - origin)),
      ...markRows(entry, place),
    ],
    start: origin,
  });
}

function drivers() {
  return components.filter(({ isDriver }) => isDriver);
}

/** A shade over the dates that an exception names. The first of each flag has its name. */
function exceptionMarks(entry, frame) {
  const flags = entry.marks.map(([flag]) => flag);
  return entry.marks.map(([flag, start, last], place) => {
    const [left, right] = [frame.percentAt(start - 0.5), frame.percentAt(last + 0.5)];
    const style = `left: ${left}%; width: ${right - left}%; --row: ${[...new Set(flags)].indexOf(flag)}`;
    const name = flags.indexOf(flag) === place && element("span", { className: "flag" }, words[flag]);
    return element("div", { className: left > 50 ? "mark leftwards" : "mark", style }, name);
  });
}

/** A strip under the chart, with a bar for what a driver added or took on each date, past and coming. */
function driverLane(entry, { axis, first, end }, driver, past) {
  const coming = (entry.parts[driver.place] ?? []).map((added, step) => [entry.history.length + step, added]);
  const all = [...Object.entries(past).map(([place, added]) => [Number(place), added]), ...coming];
  const spans = all.filter(([place, added]) => place >= first && added).map(([place, added]) => [place, 0, added]);
  if (!spans.length) return null;
  const lane = new Frame(axis, first, end, [0, ...spans.map(([, , added]) => added)]);
  const picture = lane.picture(
    lane.line(first - 1, Array(end - first + 2).fill(0), "zero"),
    lane.bars(spans, driver.kind, 1),
  );
  return element("div", { className: "lane" }, element("bdi", {}, driver.name), picture);
}

function pastRows(entry, place) {
  const actual = entry.history[place] === null ? "missing" : stepOf(entry, entry.history, place);
  const added = drivers().map(({ name, kind }, count) => {
    const value = entry.past[count][place];
    return value && [name, signed(fixed(value, entry.decimals)), `keyed ${kind}`];
  });
  return [["Actual", actual], ...added.filter(Boolean)];
}

function comingRows(entry, step) {
  const text = (place) => stepOf(entry, entry.steps[place], step);
  return [
    ["Forecast", text(0), "sum"],
    ...componentRows(entry, step),
    ...intervals.map(({ name, low, high }) => [name, between(text(low), text(high))]),
    ...(planOf(entry) ? [["Last plan", stepOf(entry, planOf(entry), step)]] : []),
  ];
}

function componentRows(entry, step) {
  const acting = componentsOf(entry).filter(({ place }) => entry.parts[place][step]);
  const text = (each) => componentText(each, fixed(entry.parts[each.place][step], entry.decimals));
  return acting.some(({ place }) => place > 0)
    ? acting.map((each) => [each.name, text(each), `keyed ${each.kind}`])
    : [];
}

function markRows(entry, place) {
  return entry.marks
    .filter(([, start, last]) => start <= place && place <= last)
    .map(([flag]) => ["Exception", words[flag]]);
}

export function showWhy(entry) {
  const added = componentsOf(entry).filter(({ place }) => place > 0);
  if (!added.length) return fill("why");
  const keys = [
    ["Forecast", "stroke forecast"],
    ["Level", "stroke level"],
    ...added.map(({ name, kind }) => [name, kind]),
  ];
  const meaning = "The level, with its trend, and the season make the baseline.";
  const more = added.some(({ isDriver }) => isDriver) ? " Each driver adds to that, on top of those before it." : "";
  fill(
    "why",
    heading("What makes the forecast", legend(keys)),
    componentChart(entry, added),
    componentTable(entry),
    remark(meaning + more),
  );
}

/** Gains are stacked above the level, and losses below. */
function componentChart(entry, added) {
  const origin = entry.history.length;
  const level = entry.parts[0] ?? entry.forecast.map(() => 0);
  const [tops, bottoms] = [[...level], [...level]];
  const stacks = added.map(({ place }) =>
    entry.parts[place].map((value, step) => {
      const edges = value > 0 ? tops : bottoms;
      edges[step] += value;
      return [origin + step, edges[step] - value, edges[step]];
    }),
  );
  const frame = new Frame(entry.axis, origin, origin + level.length, [...tops, ...bottoms]);
  return frame.chart({
    label: `What makes the forecast of ${entry.name}`,
    shapes: [
      ...added.map(({ kind }, place) => frame.bars(stacks[place], kind, Math.min(0.72, level.length / 16))),
      frame.line(origin, level, "level"),
      frame.line(origin, entry.forecast, "forecast"),
    ],
    readout: (place) => [
      ["Forecast", stepOf(entry, entry.forecast, place - origin), "sum"],
      ...componentRows(entry, place - origin),
    ],
    start: origin,
  });
}
