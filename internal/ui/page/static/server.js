// Asking Berth for HTML.
import { all, onContent } from "./dom.js";

/**
 * Returns the ids of the jobs whose cards match a selector.
 * @param {string} selector
 */
function jobsOnPage(selector) {
  return all(document, `[data-job]${selector}`, HTMLElement).map((job) => job.dataset.job ?? "");
}

// A job that this tab has seen running is asked for until the tab has shown how it ended, wherever the user goes.
function awaitedJobs() {
  return sessionStorage.getItem("jobs")?.split(" ") ?? [];
}

onContent(() => {
  const ended = jobsOnPage(":not(.running)");
  const awaited = new Set([...awaitedJobs(), ...jobsOnPage(".running")].filter((id) => !ended.includes(id)));
  sessionStorage.setItem("jobs", [...awaited].join(" "));
});

/**
 * Returns the HTML at an address. It throws Berth's own words for a failure.
 * @param {string} address
 * @param {URLSearchParams} [form] If given, it is posted.
 * @returns {Promise<DocumentFragment>}
 */
export async function ask(address, form) {
  const headers = { "Berth-Refresh": "1", "Berth-Jobs": [...awaitedJobs(), ...jobsOnPage("")].join(" ") };
  const request = { method: form ? "POST" : "GET", body: form ?? null, headers };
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
