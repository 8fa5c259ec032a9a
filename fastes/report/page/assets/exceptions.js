// What to look at within a sum or a series, the largest impact first.

import { choices, describedLink, element, fill, heading, remark, table } from "./elements.js";
import { amount, counted, whole } from "./formats.js";
import { about, partsOf, root, seriesLevel, words } from "./report.js";

export function showExceptions(entry) {
  if (!entry.exceptionCount) return fill("exceptions");
  const rowOf = ([flag, detail, impact, name], series) => ({ flag, detail, impact, name, series });
  const rows = [
    ...(entry === root ? about.unplaced : []).map((each) => rowOf(each)),
    ...partsOf(entry, seriesLevel).flatMap((series) => series.exceptions.map((each) => rowOf(each, series))),
  ].sort((a, b) => b.impact - a.impact);
  const subject = ({ series, name }) => (series ? describedLink(series, entry) : element("bdi", {}, words[name]));
  const columns = [
    (!entry.isSeries || rows.some(({ series }) => !series)) && { title: "Series", className: "name", cell: subject },
    { title: "Flag", className: "badge", cell: ({ flag }) => element("span", { className: "flag" }, words[flag]) },
    { title: "Detail", className: "sentence", cell: ({ detail }) => words[detail] },
    { title: "Impact", className: "number", cell: ({ impact }) => amount(impact) },
  ];

  const flags = [...new Set(rows.map(({ flag }) => flag))];
  const lists = [
    rows,
    ...(flags.length > 1 && !entry.isSeries ? flags : []).map((flag) => rows.filter((row) => row.flag === flag)),
  ];
  const names = lists.map((list, place) => `${place ? words[list[0].flag] : "All"} (${whole(list.length)})`);
  const body = element("div");
  const buttons = choices("Flag", names, (place) => body.replaceChildren(table(names[place], columns, lists[place])));

  const missing = entry.exceptionCount - rows.length;
  fill(
    "exceptions",
    heading("Exceptions", buttons),
    rows.length > 0 && body,
    remark(
      `Impact is the volume at stake.${missing ? ` Not listed, for want of room: ${counted(missing, "exception")}.` : ""}`,
    ),
  );
}
