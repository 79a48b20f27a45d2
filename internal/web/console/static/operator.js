// A button that copies the secret before it. Browsers lend the clipboard only to HTTPS and to localhost.
"use strict";

for (const button of isSecureContext ? document.querySelectorAll("[data-copy]") : []) {
  button.removeAttribute("hidden");
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
    button.textContent = "Copied";
  });
}
