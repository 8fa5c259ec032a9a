// The parts of a sum, and the forecast period by period.

const SPARK = { width: 120, height: 26, horizons: 3, leastSteps: 24 };

function showBreakdown(entry) {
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
  const differing = columnsWithin(entry, level);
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
      cell: (part) => describedLink(part, entry, nameBy(part, differing) || part.name),
    },
    { title: "", className: "optional", cell: sparkline },
    figure(
      "Forecast",
      (part) => part.total,
      (part) => (part.failure ? "failed" : forecast(part)),
    ),
    interval && figure(interval.name, null, (part) => totalBounds(part, interval), "optional faint"),
    figure("Share", share, (part) => percent(share(part)), "optional"),
    figure(
      about.comparison,
      (part) => part.before ?? null,
      (part) => totalOf(part, part.before),
      "optional",
    ),
    figure("Change", changeOf, (part) => signed(percent(changeOf(part)))),
    figure(
      "Exceptions",
      (part) => part.exceptionCount,
      (part) => (part.exceptionCount ? whole(part.exceptionCount) : BLANK),
    ),
  ];
  const missing = entry.seriesCount - parts.reduce((count, part) => count + part.seriesCount, 0);
  return [
    parts.length > 0 && table(columns, parts),
    missing > 0 &&
      remark(`Not listed, for want of room: ${counted(missing, "series")} of the ${whole(entry.seriesCount)} here.`),
  ];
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
  const line = (part, stroke) =>
    drawing("polyline", { points: part.join(" "), stroke, fill: "none", "stroke-width": 1.3 });
  const lines = [line(points.slice(0, past.length), "#98a1b0"), line(points.slice(past.length - 1), COLORS.forecast)];
  return drawing("svg", { width: SPARK.width, height: SPARK.height, "aria-hidden": true }, ...lines);
}

function showPeriods(entry) {
  if (!entry.forecast.length) return fill("periods");
  const text = (place, step) => stepOf(entry, entry.steps[place], step);
  const figures = entry.steps.map((_, place) => {
    const { kind, percent } = about.columns[place];
    const titles = {
      forecast: "Forecast",
      baseline: "Baseline",
      lo: `${percent}% interval`,
      q: `${percent}% quantile`,
    };
    const cell = (step) => (kind === "lo" ? between(text(place, step), text(place + 1, step)) : text(place, step));
    const className = `number ${place ? "faint" : ""} ${kind === "lo" && place > 1 ? "optional" : ""}`;
    return kind !== "hi" && { title: titles[kind], className, cell };
  });
  const period = {
    title: "Period",
    className: "date",
    cell: (step) => timeAt(entry.axis, entry.history.length + step),
  };
  fill("periods", heading(`Forecast by ${about.step}`), table([period, ...figures], [...entry.forecast.keys()], 14));
}
