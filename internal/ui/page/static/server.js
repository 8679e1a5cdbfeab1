// Asking Berth for HTML.

/**
 * Returns the HTML at an address. It throws Berth's own words for a failure.
 * @param {string} address
 * @param {URLSearchParams} [form] If given, it is posted.
 * @returns {Promise<DocumentFragment>}
 */
export async function ask(address, form) {
  const request = { method: form ? "POST" : "GET", body: form ?? null, headers: { "Berth-Refresh": "1" } };
  const response = await fetch(address, request).catch(() => {
    throw new Error("Berth does not answer. Run `berth ui` again, and open its link.");
  });
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  if (!response.ok) {
    const rows = [...template.content.querySelectorAll("[data-error] .rows div")];
    throw new Error(rows.map((row) => row.textContent?.trim()).join("; ") || response.statusText);
  }
  return template.content;
}

/**
 * Shows a failure at the end of an element, in place of any earlier failure.
 * @param {Element} element
 * @param {unknown} error
 */
export function showFailure(element, error) {
  element.querySelector(":scope > .failure")?.remove();
  const message = document.createElement("span");
  message.className = "failure banner bad";
  message.role = "alert";
  message.textContent = error instanceof Error ? error.message : String(error);
  element.append(message);
}
