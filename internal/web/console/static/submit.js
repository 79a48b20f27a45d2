// What a blank field of the submit form stands for depends on the other fields, so each preview brings it.
"use strict";

onHtmx("afterSwap", () => {
  /** @type {Record<string, string>} */
  const defaults = JSON.parse(document.querySelector("[data-defaults]")?.getAttribute("data-defaults") ?? "{}");
  for (const [name, text] of Object.entries(defaults)) document.getElementById(`input-${name}`)?.setAttribute("placeholder", text);
});

// A field that is refused must not stay folded away.
onHtmx("afterSettle", () => {
  for (const section of document.querySelectorAll("#recipe details:has(.problem:not(:empty))")) section.setAttribute("open", "");
});

// The server never sends these two, so they outlast its answers.
onHtmx("beforeRequest", ({ detail }) => {
  if (detail.elt.id !== "clear") return;
  for (const field of document.querySelectorAll("#recipe [hx-preserve]")) Object.assign(field, { value: "" });
});
