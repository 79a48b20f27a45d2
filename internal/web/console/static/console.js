// What markup cannot say: keys for voting and sending, and what to show while a request is under way.
"use strict";

/**
 * @param {string} name
 * @param {(event: CustomEvent<{elt: Element, xhr: XMLHttpRequest, requestConfig: {elt: Element}}>) => void} listener
 */
function onHtmx(name, listener) {
  document.addEventListener(`htmx:${name}`, /** @type {EventListener} */ (listener));
}

/** @param {string} text */
function toast(text) {
  const notice = Object.assign(document.createElement("div"), { className: "notice bad", textContent: text });
  document.getElementById("toast")?.replaceChildren(...(text ? [notice] : []));
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.repeat || event.isComposing || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLTextAreaElement && key === "Enter" && target.enterKeyHint === "send") {
    event.preventDefault();
    target.form?.requestSubmit();
  } else if (target instanceof Element && !target.matches("input, textarea, select")) {
    const button = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
    if (button instanceof HTMLElement) button.click();
  }
});

onHtmx("beforeRequest", (event) => {
  const source = event.detail.elt;
  if (source.id === "live" && document.hidden) event.preventDefault();
  const echo = source.querySelector("[data-echo]");
  if (echo && source.matches(".composer")) {
    echo.textContent = source.querySelector("textarea")?.value ?? "";
    requestAnimationFrame(() => source.scrollIntoView({ block: "nearest" }));
  }
});

// Filters and chats change the address after the page is made.
onHtmx("replacedInHistory", () => {
  const next = encodeURIComponent(location.pathname + location.search);
  document.querySelector("[data-sign-in]")?.setAttribute("href", `/login?next=${next}`);
});

onHtmx("beforeSwap", () => toast(""));
onHtmx("sendError", () => toast("The server does not answer. What you typed is still here: try again in a moment."));

// A page that updates itself leaves alone what its reader has opened or typed.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, element) =>
  name !== "open" && !(element instanceof HTMLInputElement);
