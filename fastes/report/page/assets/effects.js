// The effects that act within the horizon: a series' own with their intervals, or how they spread over the series of a sum.

import { drawing, element, fill, heading, remark, table } from "./elements.js";
import { amount, BLANK, between, counted, fixed, percent, signed, whole } from "./formats.js";
import { partsOf, seriesLevel, words } from "./report.js";

const EFFECT_KINDS = {
  multiplier: {
    none: 1,
    strength: (size) => Math.abs(Math.log(Math.max(size, 0.01))),
    text: (size) => signed(percent(size - 1)),
    unit: "",
  },
  elasticity: { none: 0, strength: Math.abs, text: (size) => `${signed(fixed(size, 2))}%`, unit: " for a rise of 1%" },
  difference: { none: 0, strength: Math.abs, text: (size) => signed(amount(size)), unit: " units" },
};

export function showEffects(entry) {
  const series = partsOf(entry, seriesLevel);
  const rows = entry.isSeries ? entry.effects.map(ownEffect) : typicalEffects(series);
  if (!rows.length) return fill("effects");
  // The strongest come first. An effect that few of a sum's series have counts for less.
  const weight = (row) => row.kind.strength(row.size) * (row.count ?? 1);
  rows.sort((a, b) => weight(b) - weight(a));
  const text = (row, size) => (size === null ? BLANK : row.kind.text(size));
  const sizeOf = (row) => [text(row, row.size), element("small", {}, row.kind.unit)];
  const columns = [
    { title: "Effect", className: "name", cell: (row) => element("bdi", {}, row.name) },
    { title: entry.isSeries ? "Size" : "Median size", className: "number", cell: sizeOf },
    { title: "", className: "picture", cell: (row) => effectBar(row, rows) },
    {
      title: entry.isSeries ? "95% interval" : "Middle 80% of series",
      className: "number faint",
      cell: (row) => between(text(row, row.low), text(row, row.high)),
    },
    !entry.isSeries && { title: "Series", className: "number", cell: (row) => whole(row.count) },
  ];
  const scope =
    series.length < entry.seriesCount
      ? ` These come from the ${counted(series.length, "series")} that the page holds.`
      : "";
  const meaning = "A flag, holiday or event changes demand by its size; a number does so with each unit, or each 1%.";
  fill("effects", heading("Effects within the horizon"), table("effects", columns, rows), remark(meaning + scope));
}

function ownEffect([name, kind, size, low, high]) {
  return { name: words[name], kind: EFFECT_KINDS[words[kind]], size, low, high };
}

function typicalEffects(series) {
  const found = new Map();
  for (const [name, kind, size] of series.flatMap(({ effects }) => effects)) {
    const key = `${name} ${kind}`;
    if (size === null) continue;
    if (!found.has(key)) found.set(key, { name, kind, sizes: [] });
    found.get(key).sizes.push(size);
  }
  return [...found.values()].map(({ name, kind, sizes }) => {
    sizes.sort((a, b) => a - b);
    return { ...ownEffect([name, kind, ...[0.5, 0.1, 0.9].map((p) => quantile(sizes, p))]), count: sizes.length };
  });
}

function quantile(sorted, probability) {
  const place = probability * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** A dot and its range about the line of no effect, on a scale that the effects of its kind share. */
function effectBar(row, rows) {
  const reach =
    1.5 *
    rows.reduce((most, { kind, size }) => (kind === row.kind ? Math.max(most, Math.abs(size - kind.none)) : most), 0);
  const x = (size) => 90 + 85 * Math.max(-1, Math.min(1, (size - row.kind.none) / reach || 0));
  return drawing(
    "svg",
    { width: 180, height: 20, "aria-hidden": true, class: row.size < row.kind.none ? "driver-0" : "forecast" },
    drawing("line", { x1: 90, x2: 90, y1: 0, y2: 20, class: "grid" }),
    drawing("line", { x1: x(row.low), x2: x(row.high ?? Infinity), y1: 10, y2: 10, class: "range" }),
    drawing("circle", { cx: x(row.size), cy: 10, r: 4, class: "bar" }),
  );
}
