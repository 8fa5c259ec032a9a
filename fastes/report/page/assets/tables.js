// The parts of a sum, and the forecast period by period.

import { choices, describedLink, drawing, element, fill, heading, present, remark, table } from "./elements.js";
import {
  BLANK,
  between,
  componentText,
  counted,
  fixed,
  percent,
  signed,
  stepOf,
  timeAt,
  totalBounds,
  totalOf,
  whole,
} from "./formats.js";
import { about, changeOf, componentsOf, intervals, levelName, levelsUnder, partsOf, startOf } from "./report.js";

const FIRST_PERIODS = innerWidth <= 760 ? 7 : 14;
const SPARK = { width: 120, height: 26, horizons: 3, leastSteps: 24 };

export function showBreakdown(entry) {
  const lower = levelsUnder(entry);
  if (!lower.length) return fill("breakdown");
  const body = element("div");
  const buttons = choices(
    "Break down by",
    lower.map((level) => levelName(level, entry)),
    (place) => body.replaceChildren(...present(breakdown(entry, lower[place]))),
  );
  fill("breakdown", heading(buttons ? "Break down by" : "Series", buttons), body);
}

function breakdown(entry, level) {
  const parts = partsOf(entry, level).sort((a, b) => Math.abs(b.total) - Math.abs(a.total));
  const figure = (title, key, cell, className = "") => ({ title, key, cell, className: `number ${className}` });
  // A series that ended early has its forecast on other dates than the sum.
  const isEarly = (part) => startOf(part) < startOf(entry);
  const share = (part) => (entry.total > 0 && part.total !== null && !isEarly(part) ? part.total / entry.total : null);
  const [interval] = intervals;
  const forecast = (part) => [
    totalOf(part, part.total),
    isEarly(part) && element("small", { className: "aside" }, `from ${timeAt(part.axis, part.history.length)}`),
  ];
  const columns = [
    {
      title: levelName(level, entry),
      className: "name",
      cell: (part) => describedLink(part, entry),
    },
    { title: "", className: "picture", cell: sparkline },
    figure(
      "Forecast",
      (part) => part.total,
      (part) => (part.failure ? "failed" : forecast(part)),
    ),
    interval && figure(interval.name, null, (part) => totalBounds(part, interval), "faint"),
    figure("Share", share, (part) => percent(share(part))),
    ...about.comparisons.map((name, place) =>
      figure(
        `Against ${name.toLowerCase()}`,
        (part) => changeOf(part.comparisons[place]),
        (part) => changeCell(part, part.comparisons[place]),
      ),
    ),
    figure(
      "Exceptions",
      (part) => part.exceptionCount,
      (part) => (part.exceptionCount ? whole(part.exceptionCount) : BLANK),
    ),
  ];
  const missing = entry.seriesCount - parts.reduce((count, part) => count + part.seriesCount, 0);
  return [
    parts.length > 0 && table(`by ${levelName(level, entry)}`, columns, parts),
    missing > 0 &&
      remark(`Not listed, for want of room: ${counted(missing, "series")} of the ${whole(entry.seriesCount)} here.`),
  ];
}

function changeCell(entry, comparison) {
  if (!comparison) return BLANK;
  const move = `${totalOf(entry, comparison.before)} → ${totalOf(entry, comparison.now)}`;
  return [signed(percent(changeOf(comparison))), element("small", { className: "aside" }, move)];
}

function sparkline(entry) {
  if (!entry.history) return "";
  const past = entry.history.slice(-Math.max(SPARK.leastSteps, SPARK.horizons * entry.forecast.length));
  const values = [...past, ...entry.forecast];
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const points = values.map((value, place) => {
    const height = high > low ? (value - low) / (high - low) : 0.5;
    return value === null ? "" : `${(SPARK.width * place) / values.length},${2 + (SPARK.height - 4) * (1 - height)}`;
  });
  const line = (part, kind) => drawing("polyline", { points: part.join(" "), class: `line thin ${kind}` });
  const lines = [line(points.slice(0, past.length), "past"), line(points.slice(past.length - 1), "forecast")];
  return drawing("svg", { width: SPARK.width, height: SPARK.height, "aria-hidden": true }, ...lines);
}

export function showPeriods(entry) {
  if (!entry.forecast.length) return fill("periods");
  const text = (place, step) => stepOf(entry, entry.steps[place], step);
  const figures = about.columns.map(({ kind, percent }, place) => {
    const titles = { forecast: "Forecast", lo: `${percent}% interval`, q: `${percent}% quantile` };
    const cell = (step) => (kind === "lo" ? between(text(place, step), text(place + 1, step)) : text(place, step));
    return kind !== "hi" && { title: titles[kind], className: place ? "number faint" : "number", cell };
  });
  const references = entry.comparisons.map(
    (each, place) =>
      each && {
        title: about.comparisons[place],
        className: "number faint",
        cell: (step) => stepOf(entry, each.steps, step),
      },
  );
  const period = { title: "Period", className: "date", cell: (step) => periodOf(entry, step) };
  const steps = [...entry.forecast.keys()];
  fill(
    "periods",
    heading(`Forecast by ${about.step}`),
    table("periods", [period, ...figures, ...references], steps, FIRST_PERIODS),
  );
}

function periodOf(entry, step) {
  return timeAt(entry.axis, entry.history.length + step);
}

/** The forecast as the sum of its components: over the whole horizon, then period by period. */
export function componentTable(entry) {
  const column = (title, values, total, format = (text) => text) => ({
    title,
    className: "number",
    cell: (step) => format(step === null ? totalOf(entry, total) : fixed(values[step], entry.decimals)),
  });
  const columns = componentsOf(entry).map((each) =>
    column(each.name, entry.parts[each.place], entry.partTotals[each.place], (text) => componentText(each, text)),
  );
  if (entry.baseline && entry.parts[0] && entry.parts[1]) {
    columns.splice(2, 0, column("Baseline", entry.baseline, entry.partTotals[0] + entry.partTotals[1]));
  }
  const period = {
    title: "Period",
    className: "date",
    cell: (step) => (step === null ? "In all" : periodOf(entry, step)),
  };
  const forecast = { ...column("Forecast", entry.forecast, entry.total), className: "number sum" };
  return table("components", [period, ...columns, forecast], [null, ...entry.forecast.keys()], FIRST_PERIODS + 1);
}
