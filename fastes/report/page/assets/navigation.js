// Addresses, and what each visit to a view remembers.
//
// An address is made of ids, so it opens the same thing in next month's report. The sums that led to it come before it:
// #Store=North/Family=Tools&Store=North

import { about, contains, entries, root, sumsAbove, words } from "./report.js";

const byAddress = new Map([...entries.map((entry) => [addressOf(entry), entry]), ["", root]]);
let wayHere = [];
let addressShown = null;

export function addressOf({ level, labels }) {
  return spelled(level.by.map((column) => [about.labels[column], words[labels.get(column)]]));
}

function spelled(pairs) {
  const parameters = new URLSearchParams(pairs);
  parameters.sort();
  return parameters.toString();
}

/** What the address bar names: the entry, the trail of sums above it, and the ids if the report has no such entry. */
export function readAddress() {
  const steps = location.hash.slice(1).split("/").map(spelled);
  const known = steps.map((step) => byAddress.get(step)).filter(Boolean);
  const entry = known.pop() ?? root;
  const taken = known.filter((sum) => sum !== root && !sum.isSeries && contains(sum, entry));
  const trail = [...sumsAbove(taken[0] ?? entry), ...taken];
  wayHere = [...trail, entry];
  const missing = byAddress.has(steps.at(-1)) ? null : [...new URLSearchParams(steps.at(-1)).values()].join(" · ");
  return { entry, trail, missing };
}

export function linkAlong(way) {
  return `#${way
    .filter((each) => each !== root)
    .map(addressOf)
    .join("/")}`;
}

export function linkDownTo(entry) {
  return linkAlong([...wayHere.filter((each) => each !== entry), entry]);
}

export function goTo(entry) {
  rememberPlace();
  location.hash = addressOf(entry);
}

/** The browser keeps a state for each visit, and gives it back with Back, Forward and Reload. */
export function remember(name, value) {
  history.replaceState({ ...history.state, [name]: value }, "");
  return value;
}

export function recall(name) {
  return history.state?.[name];
}

function rememberPlace() {
  remember("place", { top: scrollY, link: [...document.links].indexOf(document.activeElement) });
}

/** Go to where the reader left this view, or else to its heading. */
export function restorePlace(heading) {
  const { top = 0, link } = recall("place") ?? {};
  (document.links[link] ?? heading)?.focus({ preventScroll: true });
  scrollTo(0, top);
  addressShown = location.hash;
}

history.scrollRestoration = "manual";
// A scroll may end between a change of address and the new view, and then belongs to the old one.
addEventListener("scrollend", () => location.hash === addressShown && rememberPlace());
addEventListener("click", ({ target }) => target.closest("a") && rememberPlace());
