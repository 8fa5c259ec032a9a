// The chart of one sum or series. Bokeh reads formulas in its labels, so it is given numbers and never a name.

const COLORS = { history: "#3c4657", forecast: "#1763c6", baseline: "#c2620a", grid: "#e9ecf1", text: "#5b6575" };
const RECENT_STEPS = 104;
const RECENT_HORIZONS = 5;
let chartView = null;

function showChart(entry) {
  const count = entry.history?.length ?? 0;
  const recent = Math.max(RECENT_STEPS, RECENT_HORIZONS * entry.forecast.length);
  const spans = count > 1.6 * recent ? [recent, count] : [count];
  const canvas = element("div", {
    className: "canvas",
    role: "img",
    ariaLabel: `History and forecast of ${entry.name}`,
  });
  if (!count) return fill("chart");
  fill("chart", canvas);
  const names = ["Recent", "Longer history"].slice(0, spans.length);
  const buttons = choices("History shown", names, (place) => drawChart(entry, spans[place], canvas));
  canvas.before(heading("History and forecast", legend(entry), buttons));
}

function baselineOf(entry) {
  return entry.steps[baselinePlace];
}

function legend(entry) {
  const key = (name, style) => element("span", {}, element("i", { style }), name);
  const line = (color, kind = "solid") => `border-top: 2px ${kind} ${color}`;
  const shade = (place) =>
    `height: 12px; background: ${COLORS.forecast}; opacity: ${0.14 * (intervals.length - place)}`;
  const ahead = [
    key("Forecast", line(COLORS.forecast)),
    baselineOf(entry) && key("Baseline, without drivers", line(COLORS.baseline, "dashed")),
    ...intervals.map(({ name }, place) => key(name, shade(place))),
  ];
  return element("div", { className: "legend" }, key("History", line(COLORS.history)), entry.failure ? [] : ahead);
}

function drawChart(entry, steps, canvas) {
  const origin = entry.history.length;
  const first = origin - steps;
  const times = entry.axis.times.map((time) => (about.dated ? 1000 * time : time));
  const numbers = (values) => values.map((value) => value ?? NaN);
  const plot = emptyPlot();
  const line = (x, y, color, style) => {
    plot.line({ x, y, line_color: color, line_join: "round", ...style });
    const alone = y.map((value, i) => (isNaN(y[i - 1]) && isNaN(y[i + 1]) ? value : NaN));
    plot.scatter({ x, y: alone, color, size: 6 });
  };

  const ahead = times.slice(origin);
  for (const { low, high } of ahead.length ? intervals : []) {
    const [y1, y2] = [numbers(entry.steps[low]), numbers(entry.steps[high])];
    if (ahead.length > 1) plot.varea({ x: ahead, y1, y2, fill_color: COLORS.forecast, fill_alpha: 0.14 });
    else plot.segment({ x0: ahead, x1: ahead, y0: y1, y1: y2, color: COLORS.forecast, alpha: 0.14, line_width: 14 });
  }
  line(times.slice(first, origin), numbers(entry.history.slice(first)), COLORS.history, { line_width: 1.5 });
  if (ahead.length) {
    const joint = { x: times.slice(origin - 1, origin + 1), y: numbers([entry.history.at(-1), entry.forecast[0]]) };
    plot.line({ ...joint, line_color: COLORS.forecast, line_dash: [2, 3] });
    if (baselineOf(entry))
      line(ahead, numbers(baselineOf(entry)), COLORS.baseline, { line_width: 1.5, line_dash: [5, 3] });
    line(ahead, numbers(entry.forecast), COLORS.forecast, { line_width: 2.5 });
  }
  addReadout(plot, entry, first, times.slice(first), numbers([...entry.history.slice(first), ...entry.forecast]));

  Bokeh.Plotting.show(plot, canvas).then((view) => {
    chartView?.remove();
    chartView = view;
  });
}

function emptyPlot() {
  const plot = Bokeh.Plotting.figure({
    sizing_mode: "stretch_both",
    x_axis_type: about.dated ? "datetime" : "linear",
    x_range: new Bokeh.DataRange1d({ range_padding: 0.02 }),
    tools: "",
    toolbar_location: null,
    outline_line_color: null,
  });
  const text = {
    major_label_text_font: "system-ui",
    major_label_text_font_size: "12px",
    major_label_text_color: COLORS.text,
  };
  const [x, y] = [plot.xaxes[0], plot.yaxes[0]];
  x.setv({ ...text, axis_line_color: "#c5cbd6", major_tick_line_color: "#c5cbd6", minor_tick_line_color: null });
  y.setv({ ...text, axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null });
  if (about.dated) {
    x.formatter = new Bokeh.DatetimeTickFormatter({ hours: "%d %b %H:%M", days: "%d %b %Y", months: "%b %Y" });
  } else {
    x.ticker.min_interval = 1;
    x.formatter.use_scientific = false;
  }
  x.ticker.desired_num_ticks = IS_NARROW ? 3 : 7;
  y.formatter = new Bokeh.BasicTickFormatter();
  y.formatter.doFormat = (ticks) => {
    const decimals = Math.max(0, -Math.floor(Math.log10(ticks[1] - ticks[0]) + 1e-9)) || 0;
    return ticks.map((tick) => fixed(tick, decimals));
  };
  plot.xgrids[0].visible = false;
  plot.ygrids[0].grid_line_color = COLORS.grid;
  return plot;
}

/** Pointing anywhere above a date shows its numbers. */
function addReadout(plot, entry, first, x, y) {
  const middle = (i) => (x[Math.max(i - 1, 0)] + x[Math.min(i, x.length - 1)]) / 2;
  const strips = plot.vstrip({ x0: x.map((_, i) => middle(i)), x1: x.map((_, i) => middle(i + 1)), alpha: 0 });
  strips.hover_glyph = strips.glyph.clone({ fill_color: COLORS.history, fill_alpha: 0.08 });

  function tooltips(_, { index }) {
    const step = first + index - entry.history.length;
    const text = (place) => stepOf(entry, entry.steps[place], step);
    const lines =
      step < 0
        ? [`Actual: ${isNaN(y[index]) ? "missing" : stepOf(entry, entry.history, first + index)}`]
        : [
            `Forecast: ${text(0)}`,
            ...intervals.map(({ name, low, high }) => `${name}: ${between(text(low), text(high))}`),
          ];
    const title = element("b", {}, timeAt(entry.axis, first + index));
    return element(
      "div",
      { className: "readout", style: "font: 13px/1.5 system-ui" },
      title,
      lines.map((line) => element("div", {}, line)),
    );
  }
  plot.add_tools(new Bokeh.HoverTool({ renderers: [strips], tooltips, point_policy: "follow_mouse" }));
}

/** Bokeh is not told of the paper's width, so a copy of the chart that can be scaled is printed in its place. */
addEventListener("beforeprint", () => {
  byId("chart").querySelector(".printed")?.remove();
  if (!chartView || byId("chart").hidden) return;
  byId("chart").append(element("div", { className: "printed" }, chartView.export("png").canvas));
});
