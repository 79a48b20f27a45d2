// The arena's chat. Its box is never swapped, so it keeps its text and the focus whatever arrives.
"use strict";

const composer = document.getElementById("composer");
const messageBox = composer?.querySelector("textarea");

/** The newest message goes to the top, so that replies are read from their start. */
function showTurn() {
  const mine = document.querySelector("#turn > .mine");
  const tall = mine && mine.clientHeight > innerHeight / 3;
  (tall ? mine.nextElementSibling : mine)?.scrollIntoView({ block: "start" });
}

/**
 * @param {HTMLElement} form
 * @param {HTMLTextAreaElement} box
 */
function runChat(form, box) {
  // This comes before the keys for voting, and leaves those only to someone who has gone to the ballot.
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const ballot = document.getElementById("ballot");
    if (key === "Escape" && !event.isComposing) ballot?.focus();
    if (!(target instanceof Element) || target.matches("input:not([type=checkbox]), textarea, select")) return;
    if (!/^\S$/u.test(key) || event.ctrlKey || event.metaKey) return;
    if (ballot?.contains(target) && ballot.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`)) return;
    event.stopPropagation();
    box.focus({ preventScroll: true });
  }, { capture: true });

  document.addEventListener("submit", (event) => {
    const waiting = document.querySelector("#answers:is([data-state=writing], [data-state=voting])");
    if (event.target !== form || !waiting) return;
    event.preventDefault();
    event.stopPropagation();
    form.querySelector(".entry")?.animate({ translate: ["-3px", "3px", "0"] }, 150);
  }, { capture: true });

  // A message leaves the box only once the server has it. What was typed meanwhile stays.
  let sent = "";
  form.addEventListener("submit", (event) => {
    if (!form.matches(".htmx-request")) sent = event.submitter?.matches("[name=again]") ? "" : box.value;
  }, { capture: true });
  onHtmx("afterSwap", ({ target, detail }) => {
    if (!(target instanceof Element) || target.id !== "talk") return;
    if (detail.requestConfig.elt === form) {
      if (box.value.startsWith(sent)) box.setRangeText("", 0, sent.length);
      showTurn();
    }
    if (document.activeElement === document.body && !matchMedia("(pointer: coarse)").matches) box.focus({ preventScroll: true });
  });

  showTurn();
}

if (composer && messageBox) runChat(composer, messageBox);
