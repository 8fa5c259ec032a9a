// Building blocks. Text only ever enters the page as text nodes, so that no name is read as markup.

const IS_NARROW = innerWidth <= 760;
const FIRST_ROWS = IS_NARROW ? 5 : 10;
const MORE_ROWS = 100;

function byId(id) {
  return document.getElementById(id);
}

function present(children) {
  return children.flat().filter((child) => child instanceof Node || (typeof child === "string" && child));
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Replace what a part of the page holds, and hide it if that is nothing. */
function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
  byId(id).hidden = !byId(id).hasChildNodes();
}

function linkTo(entry, text = entry.name) {
  return element("a", { href: entry.link, dir: "auto" }, text);
}

function describedLink(entry, within, text) {
  return [linkTo(entry, text), element("small", {}, isolated(description(entry, within)))];
}

/** Names in a row, of which one that runs from right to left does not reorder the others. */
function isolated(names) {
  return names.flatMap((name, place) => [place > 0 && " · ", element("bdi", {}, name)]);
}

function remark(text) {
  return element("p", { className: "remark" }, text);
}

function heading(title, ...controls) {
  return element("div", { className: "heading" }, element("h2", {}, title), ...controls);
}

/** Buttons of which one is pressed, at first the first. `choose` gets its place. A lone choice needs no button. */
function choices(label, names, choose) {
  const buttons = names.map((name, place) => element("button", { onclick: () => press(place) }, name));
  function press(chosen) {
    for (const [place, button] of buttons.entries()) button.ariaPressed = place === chosen;
    choose(chosen);
  }
  press(0);
  return names.length > 1 && element("div", { className: "choices", role: "group", ariaLabel: label }, buttons);
}

/** A table that shows its first rows, and more on request.
 *  A column has a `title`, a `cell(row)`, a `className`, and if it can be sorted by, a `key(row)`. */
function table(columns, rows, shown = FIRST_ROWS) {
  columns = columns.filter(Boolean);
  const body = element("tbody");
  const more = element("button", { className: "more", onclick: showMore });
  const rest = element("p", { className: "remark printed" });
  const headers = columns.map(({ title, key, className = "" }, place) =>
    element(
      "th",
      { scope: "col", className },
      key ? element("button", { onclick: () => sortBy(place) }, title) : title,
    ),
  );

  function draw() {
    const cells = (row) => columns.map(({ cell, className = "" }) => element("td", { className }, cell(row)));
    body.replaceChildren(...rows.slice(0, shown).map((row) => element("tr", {}, cells(row))));
    more.hidden = rest.hidden = shown >= rows.length;
    more.textContent = `${rows.length - shown > MORE_ROWS ? "Show more of" : "Show all"} ${whole(rows.length)}`;
    rest.textContent = `The first ${whole(shown)} of ${whole(rows.length)}.`;
  }
  function showMore() {
    shown += MORE_ROWS;
    draw();
  }
  function sortBy(place) {
    const { key } = columns[place];
    const sign = headers[place].ariaSort === "descending" ? 1 : -1;
    for (const header of headers) header.ariaSort = null;
    headers[place].ariaSort = sign > 0 ? "ascending" : "descending";
    rows = [...rows].sort((a, b) => (key(a) === null) - (key(b) === null) || sign * (key(a) - key(b)));
    draw();
  }

  draw();
  const grid = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return element("div", {}, element("div", { className: "scroller" }, grid), more, rest);
}
