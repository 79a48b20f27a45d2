// What every form gets: it is sent once, and what was typed in it outlasts Back, a reload and an ended session.
"use strict";

/** @typedef {Record<string, string>} Draft the text of a form's fields, by name */

(() => {
  const page = document.body.dataset;
  const secret = /\b(hf|gk)_\w|api_?key|:\/\/[^\s/]*@/i;
  const stuckAfter = 30_000; // nothing tells a page that its reader stopped the request
  let typed = false;

  const forms = () => [...document.forms].filter((form) => form.method === "post" && form.dataset.draft !== "off");

  /** @param {HTMLFormElement} form */
  const keyOf = (form) => `draft ${location.pathname}${location.search} ${form.getAttribute("action")}`;

  /** @param {HTMLFormElement} form */
  const fieldsOf = (form) =>
    [...form.querySelectorAll("input"), ...form.querySelectorAll("textarea"), ...form.querySelectorAll("select")].filter(
      (field) => field.name && ["text", "number", "datetime-local", "textarea", "select-one"].includes(field.type),
    );

  /** @param {HTMLFormElement} form */
  const draftOf = (form) => Object.fromEntries(fieldsOf(form).flatMap((f) => (secret.test(f.value) ? [] : [[f.name, f.value]])));

  /** @param {HTMLFormElement} form */
  function restore(form) {
    /** @type {Draft} */
    const draft = JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "null") ?? history.state?.[keyOf(form)] ?? {};
    for (const field of fieldsOf(form)) {
      const text = draft[field.name];
      if (text === undefined || text === field.value) continue;
      field.value = text;
      field.closest("details")?.setAttribute("open", "");
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }

  /**
   * The next page drops the draft, unless it is a refusal. With data-draft="back", Back still finds it.
   * @param {HTMLFormElement} form
   */
  function markSent(form) {
    sessionStorage.setItem("sent", keyOf(form));
    if (form.dataset.draft === "back") history.replaceState({ [keyOf(form)]: draftOf(form) }, "");
  }

  // The answer to a form takes the address of the form's page, so that Back and reload send nothing again.
  if (page.address) history.replaceState(null, "", page.address + location.hash);

  document.addEventListener("DOMContentLoaded", () => {
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const accepted = arrival?.type === "navigate" && page.refused === undefined && location.pathname !== "/login";
    if (accepted) sessionStorage.removeItem(sessionStorage.getItem("sent") ?? "");
    sessionStorage.removeItem("sent");
    forms().forEach(restore);
  });

  document.addEventListener("input", () => (typed = true));

  function save() {
    if (typed) forms().forEach((form) => sessionStorage.setItem(keyOf(form), JSON.stringify(draftOf(form))));
  }

  // A phone unloads a hidden tab with no further event. Drafts end with their tab, so a shared computer keeps none.
  addEventListener("pagehide", save);
  document.addEventListener("visibilitychange", save);

  // A page from the browser's memory may show a secret, and its forms are spent.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  document.addEventListener(
    "submit",
    (event) => {
      if (!(event.target instanceof Element) || !event.target.matches("[method=post]:is([aria-busy=true], .htmx-request)")) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    { capture: true },
  );

  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement) || form.method !== "post") return;
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), stuckAfter);
    markSent(form);
    if (form.getAttribute("action") === "/logout") {
      sessionStorage.clear();
      typed = false;
    }
  });

  onHtmx("beforeOnLoad", ({ detail }) => {
    const form = detail.elt.closest("form");
    if (form?.method !== "post") return;
    typed = true; // a button may fill in fields
    sessionStorage.removeItem(keyOf(form)); // the page holds the text now, and may be about to change its address
    if (detail.xhr.getResponseHeader("HX-Redirect")) markSent(form);
  });
})();
