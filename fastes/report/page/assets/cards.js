// The head of a view: where it lies, what it is, and its figures over the whole horizon.

function showHead(entry) {
  fill(
    "trail",
    sumsAbove(entry).map((sum) => element("span", {}, linkTo(sum))),
  );
  fill("name", entry.name);
  fill("facts", facts(entry));
  fill("failure", entry.failure);
  fill("cards", entry.total === null ? [] : cards(entry));
}

function facts(entry) {
  const described = [...entry.labels].filter(
    ([column]) => !(entry.isSeries && entry.level.by.length === 1 && entry.level.by[0] === column),
  );
  const labels = described.map(([column, word]) => {
    const sum = sumBy(entry, column);
    const value = sum && sum !== entry ? linkTo(sum, words[word]) : element("b", { dir: "auto" }, words[word]);
    return element("span", {}, element("bdi", {}, about.labels[column]), " ", value);
  });
  return [!entry.isSeries && element("span", {}, membersOf(entry)), ...labels];
}

function membersOf({ seriesCount, failedCount, endedCount }) {
  const absent = present([
    failedCount && `${whole(failedCount)} failed (not in the sum)`,
    endedCount && `${whole(endedCount)} ended early (missing from some or all periods ahead)`,
  ]);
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
  const change = changeOf(entry);
  return [
    card(
      about.horizon > 1 ? `Forecast, total of ${counted(about.horizon, about.step)}` : "Forecast",
      totalOf(entry, entry.total),
      about.dated ? dates : `Period: ${dates}`,
    ),
    narrowest && card(narrowest.name, bounds(narrowest), ...wider.map((each) => `${each.name}: ${bounds(each)}`)),
    entry.before !== null &&
      card(about.comparison, totalOf(entry, entry.before), change !== null && changeInWords(change)),
    card(
      "Exceptions",
      whole(entry.exceptionCount),
      entry.exceptionCount ? "listed under the chart" : "nothing to look at",
    ),
  ];
}

function changeInWords(change) {
  if (Math.abs(change) < 0.0005) return "the forecast is the same";
  return `the forecast is ${percent(Math.abs(change))} ${change > 0 ? "higher" : "lower"}`;
}
