// Only the console's own answers are swapped in. A proxy's error page has nothing to select, and would blank the page.
"use strict";

onHtmx("beforeSwap", (event) => {
  const { xhr } = event.detail;
  if (xhr.status === 204 || xhr.getResponseHeader("Gauntlet-Page")) return;
  event.preventDefault();
  toast(xhr.status === 413
    ? "That is too large for this server to take. Nothing was sent."
    : `The server did not answer (error ${xhr.status}). What you typed is still here: try again in a moment.`);
});
