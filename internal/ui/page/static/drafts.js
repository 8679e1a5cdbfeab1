// What the user types into a field with data-draft is kept in the browser until it has been sent.
import { all, on, onContent } from "./dom.js";

const prefix = "draft ";

/**
 * Returns the names of the drafts that begin with a text.
 * @param {string} start
 * @returns {string[]}
 */
export function draftsNamed(start) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix + start))
    .map((key) => key.slice(prefix.length));
}

/**
 * @param {string} name
 * @param {string} text The empty text removes the draft.
 */
export function saveDraft(name, text) {
  if (text) {
    localStorage.setItem(prefix + name, text);
  } else {
    localStorage.removeItem(prefix + name);
  }
}

function fields() {
  return [...all(document, "[data-draft]", HTMLTextAreaElement), ...all(document, "[data-draft]", HTMLInputElement)];
}

// Each job forgets its draft once, so a reload does not take a newer text.
function forgetSent() {
  for (const job of all(document, "[data-sent]", HTMLElement)) {
    const { sent = "", job: id } = job.dataset;
    if (sent && localStorage.getItem(`sent ${sent}`) !== id) {
      localStorage.setItem(`sent ${sent}`, id ?? "");
      saveDraft(sent, "");
      for (const field of fields().filter((field) => field.dataset.draft === sent)) {
        field.value = "";
      }
    }
  }
}

function restore() {
  for (const field of fields()) {
    const text = localStorage.getItem(prefix + field.dataset.draft);
    if (text !== null && field.value === field.defaultValue) {
      field.value = text;
    }
  }
}

on("input", "[data-draft]", (field) => {
  if (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) {
    saveDraft(field.dataset.draft ?? "", field.value);
  }
});

onContent(() => {
  forgetSent();
  restore();
});
