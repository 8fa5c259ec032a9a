// Building blocks. Text only ever enters the page as text nodes, so that no name is read as markup.

import { whole } from "./formats.js";
import { linkDownTo, recall, remember } from "./navigation.js";
import { description, nameWithin } from "./report.js";

const FIRST_ROWS = innerWidth <= 760 ? 5 : 10;
const MORE_ROWS = 100;

export function byId(id) {
  return document.getElementById(id);
}

export function present(children) {
  return children.flat(2).filter((child) => child instanceof Node || (typeof child === "string" && child));
}

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

export function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

/** Replace what a part of the page holds, and hide it if that is nothing. */
export function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
  byId(id).hidden = !byId(id).hasChildNodes();
}

export function link(href, text) {
  return element("a", { href, dir: "auto" }, text);
}

/** A link to something within the sum that is shown. */
export function describedLink(entry, within) {
  return [
    link(linkDownTo(entry), nameWithin(entry, within)),
    element("small", {}, isolated(description(entry, within))),
  ];
}

/** Names in a row, of which one that runs from right to left does not reorder the others. */
export function isolated(names) {
  return names.flatMap((name, place) => [place > 0 && " · ", element("bdi", {}, name)]);
}

export function remark(text) {
  return element("p", { className: "remark" }, text);
}

export function heading(title, ...controls) {
  return element("div", { className: "heading" }, element("h2", {}, title), ...controls);
}

/** Buttons of which one is pressed, at first the first. `choose` gets its place. A lone choice needs no button. */
export function choices(label, names, choose) {
  const buttons = names.map((name, place) => element("button", { onclick: () => press(remember(label, place)) }, name));
  function press(chosen) {
    for (const [place, button] of buttons.entries()) button.ariaPressed = place === chosen;
    choose(chosen);
  }
  press(Math.min(recall(label) ?? 0, names.length - 1));
  return names.length > 1 && element("div", { className: "choices", role: "group", ariaLabel: label }, buttons);
}

/** A table that shows its first rows, and more on request. Its order and length are remembered under its name.
 *  A column has a `title`, a `cell(row)`, a `className`, and if it can be sorted by, a `key(row)`. */
export function table(name, offered, rows, firstRows = FIRST_ROWS) {
  const columns = offered.filter(Boolean);
  const sums = Number(rows[0] === null); // A first row of null sums up the others, and is not counted.
  let state = recall(name) ?? { shown: firstRows, sortedBy: null, sign: -1 };
  const body = element("tbody");
  const more = element("button", { className: "more", onclick: () => change({ shown: state.shown + MORE_ROWS }) });
  const rest = element("p", { className: "remark printed" });
  // A browser leaves buttons out of the header that it repeats on each printed page, so paper gets plain text.
  const headers = columns.map(({ title, key, className = "" }, place) =>
    element(
      "th",
      { scope: "col", className },
      key && element("button", { onclick: () => sortBy(place) }, title),
      element("span", { className: key ? "printed" : "" }, title),
    ),
  );

  function sortBy(place) {
    change({ sortedBy: place, sign: state.sortedBy === place ? -state.sign : -1 });
  }
  function change(changes) {
    state = remember(name, { ...state, ...changes });
    draw();
  }
  function cellOf(row, { title, cell, className = "" }) {
    const node = element("td", { className }, cell(row));
    node.dataset.title = title; // A phone shows it beside the value.
    return node;
  }
  function draw() {
    const { shown, sortedBy, sign } = state;
    const key = columns[sortedBy]?.key ?? (() => 0);
    const sorted = [...rows].sort((a, b) => (key(a) === null) - (key(b) === null) || sign * (key(a) - key(b)));
    const lineOf = (row) =>
      element(
        "tr",
        {},
        columns.map((column) => cellOf(row, column)),
      );
    body.replaceChildren(...sorted.slice(0, shown).map(lineOf));
    const order = sign > 0 ? "ascending" : "descending";
    for (const [place, header] of headers.entries()) header.ariaSort = place === sortedBy ? order : null;
    more.hidden = rest.hidden = shown >= rows.length;
    more.textContent = `${rows.length - shown > MORE_ROWS ? "Show more of" : "Show all"} ${whole(rows.length - sums)}`;
    rest.textContent = `The first ${whole(shown - sums)} of ${whole(rows.length - sums)}.`;
  }

  draw();
  const grid = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element("div", {}, element("div", { className: "scroller" }, grid), more, rest);
}
