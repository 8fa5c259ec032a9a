// Show the sum or series that the address names, so that links and the browser's Back button work.

const pageTitle = document.title;

function show() {
  const entry = entries.find(({ link }) => link === location.hash) ?? root;
  document.title = entry === root ? pageTitle : `${entry.name} – ${pageTitle}`;
  for (const part of [showHead, showChart, showExceptions, showBreakdown, showEffects, showPeriods]) part(entry);
}

addEventListener("hashchange", () => {
  show();
  byId("name").focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
