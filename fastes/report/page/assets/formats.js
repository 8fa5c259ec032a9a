// Numbers and dates as a planner reads them.

import { about } from "./report.js";

export const BLANK = "–";
const SECONDS_A_DAY = 86400;
const numberFormats = new Map();

export function fixed(value, decimals) {
  if (value === null) return BLANK;
  if (decimals > 8 || Math.abs(value) >= 1e15) return value === 0 ? "0" : value.toExponential(3).replace("-", "−");
  if (!numberFormats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    numberFormats.set(decimals, new Intl.NumberFormat("en", { ...digits, signDisplay: "negative" }));
  }
  return numberFormats.get(decimals).format(value).replace("-", "−");
}

export function whole(value) {
  return fixed(value, 0);
}

/** Three digits, or all those before the point. */
export function amount(value) {
  return fixed(value, Number.isInteger(value) ? 0 : Math.max(0, 2 - Math.floor(Math.log10(Math.abs(value)))));
}

/** A total, to three digits but with no more decimals than its steps have. */
export function totalOf(entry, value = null) {
  const wanted = Number.isInteger(value) ? 0 : 2 - Math.floor(Math.log10(Math.abs(value)));
  return fixed(value, Math.max(0, Math.min(wanted, entry.decimals)));
}

export function totalBounds(entry, { low, high }) {
  return between(totalOf(entry, entry.totals?.[low]), totalOf(entry, entry.totals?.[high]));
}

/** One of a column of values. Counts have no decimals. */
export function stepOf(entry, values, place) {
  return fixed(values[place], values.every((value) => value % 1 === 0) ? 0 : entry.decimals);
}

/** What a component other than the level adds is shown with its sign. */
export function componentText({ place }, text) {
  return place ? signed(text) : text;
}

export function signed(text) {
  return /^[\d.,]*[1-9]/.test(text) ? `+${text}` : text;
}

export function percent(fraction) {
  return fraction === null ? BLANK : `${fixed(100 * fraction, Math.abs(fraction) < 0.0995 ? 1 : 0)}%`;
}

export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 || noun === "series" ? "" : "s"}`;
}

export function between(low, high) {
  return low === BLANK && high === BLANK ? BLANK : `${low} to ${high}`;
}

/** The time at a place on an axis, as exact as that axis needs. Times are on the data's own clock, so read as UTC. */
export function timeAt(axis, place) {
  if (axis.labels) return axis.labels[place];
  if (!about.dated) return String(axis.times[place]);
  axis.format ??= dateFormat(dateParts(axis.times));
  return axis.format(axis.times[place]);
}

/** A function from seconds to text. */
export function dateFormat(parts) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts });
  return (time) => format.format(1000 * time).replace("Sept", "Sep");
}

function dateParts(times) {
  if (about.step === "year") return { year: "numeric" };
  const parts = { year: "numeric", month: "short" };
  if (about.step !== "month" && about.step !== "quarter") parts.day = "numeric";
  if (about.step === "day") parts.weekday = "short";
  if (times.some((time) => time % SECONDS_A_DAY)) Object.assign(parts, { hour: "2-digit", minute: "2-digit" });
  if (times.some((time) => time % 60)) parts.second = "2-digit";
  if (times.some((time) => time % 1)) parts.fractionalSecondDigits = 3;
  return parts;
}
