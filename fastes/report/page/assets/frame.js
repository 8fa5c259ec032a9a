// What every chart has: scales, ticks, and a cursor that a mouse, a finger or the arrow keys can move.
//
// The drawing is an SVG that stretches to its box, with a unit of width for each step, and the labels are plain text
// placed in per cent. So the style sheet alone fits a chart to a phone, to paper and to a dark screen.

import { drawing, element } from "./elements.js";
import { dateFormat, fixed, timeAt } from "./formats.js";
import { about } from "./report.js";

const HEIGHT = 1000;
const MOST_TIME_TICKS = 7;
const TIME_UNITS = [{ year: "numeric" }, { year: "numeric", month: "short" }, { month: "short", day: "numeric" }].map(
  dateFormat,
);

/** The places `first` to `end` of a time axis, against a scale that holds all the `values`. */
export class Frame {
  constructor(axis, first, end, values) {
    Object.assign(this, { axis, first, end, ticks: valueTicks(values.filter((value) => value !== null)) });
  }

  /** The middle of a step. */
  x(place) {
    return place - this.first + 0.5;
  }

  y(value) {
    const [low, high] = [this.ticks[0], this.ticks.at(-1)];
    return HEIGHT * ((high - value) / (high - low));
  }

  percentAt(place) {
    return (100 * this.x(place)) / (this.end - this.first);
  }

  /** It breaks at a missing value, and a value with no neighbour is a dot. */
  line(start, values, kind) {
    const point = (value, step) => `${this.x(start + step)} ${this.y(value)}`;
    const isKnown = (step) => (values[step] ?? null) !== null;
    const strokes = values.map((value, step) =>
      isKnown(step) ? (isKnown(step - 1) ? "L" : "M") + point(value, step) : "",
    );
    const dots = values.map((value, step) =>
      isKnown(step) && !isKnown(step - 1) && !isKnown(step + 1) ? `M${point(value, step)}h0.001` : "",
    );
    return drawing(
      "g",
      { class: kind },
      drawing("path", { d: strokes.join(""), class: "line" }),
      drawing("path", { d: dots.join(""), class: "dots" }),
    );
  }

  band(start, lows, highs, kind) {
    const edge = (values) =>
      values.flatMap((value, step) => (value === null ? [] : `${this.x(start + step)},${this.y(value)}`));
    if (lows.length === 1) return this.bars([[start, lows[0], highs[0]]], `band ${kind}`);
    return drawing("polygon", { points: [...edge(lows), ...edge(highs).reverse()].join(" "), class: `band ${kind}` });
  }

  /** Each is a place and the values at its two ends. */
  bars(spans, kind, width = 0.72) {
    const bar = ([place, from, to]) =>
      `M${this.x(place) - width / 2} ${this.y(from)}V${this.y(to)}h${width}V${this.y(from)}z`;
    return drawing("path", { d: spans.map(bar).join(""), class: `bar ${kind}` });
  }

  picture(...shapes) {
    const box = { viewBox: `0 0 ${this.end - this.first} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true };
    return drawing("svg", box, shapes);
  }

  /** The whole chart. `readout(place)` gives rows of a name, a text and perhaps a kind. The keys start at `start`. */
  chart({ label, shapes, overlays = [], lanes = [], readout, start }) {
    const decimals = Math.max(0, -Math.floor(Math.log10(this.ticks[1] - this.ticks[0]) + 1e-9));
    const texts = this.ticks.map((tick) => fixed(tick, decimals));
    const valueLabels = this.ticks.map((tick, place) =>
      element("span", { className: "value-tick", style: `top: ${(100 * this.y(tick)) / HEIGHT}%` }, texts[place]),
    );
    const grid = this.ticks.map((tick) => `M0 ${this.y(tick)}H${this.end - this.first}`).join("");
    const timeLabels = timeTicks(this.axis, this.first, this.end).map(([place, text]) =>
      element("span", { style: `left: ${this.percentAt(place)}%` }, text),
    );
    const area = element(
      "div",
      { className: "area", tabIndex: 0, role: "slider", ariaLabel: `${label}. The arrow keys read its numbers.` },
      element(
        "div",
        { className: "plot" },
        overlays,
        this.picture(drawing("path", { d: grid, class: "grid" }), ...shapes),
        valueLabels,
      ),
      element("div", { className: "time-ticks" }, timeLabels),
      lanes,
    );
    const gutter = `--gutter: ${Math.max(...texts.map((text) => text.length))}ch`;
    return element("div", { className: "chart", style: gutter }, area, addCursor(this, area, readout, start));
  }
}

/** Round numbers that enclose the values. */
function valueTicks(values) {
  const [low, high] = [Math.min(...values, Infinity), Math.max(...values, -Infinity)];
  if (!values.length || (low === 0 && high === 0)) return [0, 1];
  const margin = high - low > 1e-9 * Math.abs(high) ? 0 : Math.abs(high) / 10;
  const rough = (high - low + 2 * margin) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.floor((low - margin) / step), Math.ceil((high + margin) / step)];
  return Array.from({ length: last - first + 1 }, (_, count) => (first + count) * step);
}

/** Places and their texts: where years begin, or else months or days, whichever first gives a few. */
function timeTicks(axis, first, end) {
  const places = Array.from({ length: end - first }, (_, step) => first + step);
  let ticks = places.map((place) => [place, timeAt(axis, place)]);
  for (const format of about.dated && !axis.labels ? TIME_UNITS : []) {
    const texts = axis.times.slice(0, end).map((time, place) => place >= first - 1 && format(time));
    const starts = places.filter((place) => place > 0 && texts[place] !== texts[place - 1]);
    if (starts.length >= 3) {
      ticks = starts.map((place) => [place, texts[place]]);
      break;
    }
  }
  return ticks.filter((_, count) => count % Math.ceil(ticks.length / MOST_TIME_TICKS) === 0);
}

/** Returns the box that shows the numbers under the cursor. */
function addCursor(frame, area, readout, start) {
  const cursor = element("div", { className: "cursor", hidden: true });
  const box = element("div", { className: "readout", hidden: true });
  let current = Math.min(start, frame.end - 1);
  Object.assign(area, { ariaValueMin: frame.first, ariaValueMax: frame.end - 1, ariaValueNow: current });

  function moveTo(place) {
    current = Math.max(frame.first, Math.min(place, frame.end - 1));
    const [time, rows, percent] = [timeAt(frame.axis, current), readout(current), frame.percentAt(current)];
    const lineOf = ([name, text, kind = ""]) =>
      element("div", { className: kind }, element("bdi", {}, name), " ", element("span", {}, text));
    box.replaceChildren(element("b", {}, time), ...rows.map(lineOf));
    box.classList.toggle("to-right", percent < 50); // Away from what is being read.
    cursor.style.left = `${percent}%`;
    cursor.hidden = box.hidden = false;
    area.ariaValueNow = current;
    area.ariaValueText = [time, ...rows.map(([name, text]) => `${name} ${text}`)].join(", ");
  }
  function hide() {
    cursor.hidden = box.hidden = true;
  }
  function follow({ clientX }) {
    const { left, width } = area.getBoundingClientRect();
    moveTo(frame.first + Math.floor(((clientX - left) / width) * (frame.end - frame.first)));
  }

  area.append(cursor);
  area.onpointerdown = area.onpointermove = follow;
  area.onpointerleave = ({ pointerType }) => pointerType === "mouse" && hide(); // What a finger chose stays.
  area.onfocus = () => moveTo(current);
  area.onblur = () => innerWidth > 760 && hide(); // On a phone the box takes room, and the page would jump under a tap.
  area.onkeydown = (event) => {
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
    if (event.key === "Escape") hide();
    if (!(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(current + moves[event.key]);
  };
  return box;
}
