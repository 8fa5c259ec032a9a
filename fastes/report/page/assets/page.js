// Show the sum or series that the address names, so that links and the browser's Back button work.

import { showAbout, showHead } from "./cards.js";
import { showChart, showWhy } from "./charts.js";
import { showEffects } from "./effects.js";
import { byId, fill } from "./elements.js";
import { showExceptions } from "./exceptions.js";
import { readAddress, restorePlace } from "./navigation.js";
import { root } from "./report.js";
import { showBreakdown, showPeriods } from "./tables.js";

const pageTitle = document.title;

function show() {
  const { entry, trail, missing } = readAddress();
  document.title = entry === root ? pageTitle : `${entry.name} – ${pageTitle}`;
  fill(
    "not-found",
    missing !== null && `This report does not hold ${missing || "what the link names"}. It shows ${entry.name}.`,
  );
  showHead(entry, trail);
  for (const part of [showChart, showExceptions, showBreakdown, showWhy, showEffects, showPeriods]) part(entry);
}

addEventListener("hashchange", () => {
  show();
  restorePlace(byId("name"));
});
showAbout();
show();
restorePlace();
