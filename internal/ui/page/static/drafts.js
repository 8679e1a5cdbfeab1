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

/**
 * @param {string} name
 * @returns {string | null}
 */
export function readDraft(name) {
  return localStorage.getItem(prefix + name);
}

/**
 * Puts a text into the fields of a draft.
 * @param {string} name
 * @param {string | null} text Without a text, they are as the server has rendered them.
 */
function show(name, text) {
  for (const field of fields().filter((field) => field.dataset.draft === name)) {
    field.value = text ?? field.defaultValue;
  }
}

// A job takes only the text that it has sent, and only once, since its card can be seen again. Berth remembers 100 jobs.
function forgetSent() {
  for (const job of all(document, "[data-forgets]", HTMLElement)) {
    const { forgets: name = "", sent, job: id = "" } = job.dataset;
    const seen = localStorage.getItem("sent")?.split(" ") ?? [];
    if (!seen.includes(id)) {
      localStorage.setItem("sent", [id, ...seen].slice(0, 100).join(" "));
      if (readDraft(name)?.trim() === sent) {
        saveDraft(name, "");
        show(name, null);
      }
    }
  }
}

function restore() {
  for (const field of fields()) {
    const text = readDraft(field.dataset.draft ?? "");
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

// Tabs share their drafts. A tab that kept an older text would overwrite the newer, or send it again.
addEventListener("storage", ({ key, newValue }) => key?.startsWith(prefix) && show(key.slice(prefix.length), newValue));

onContent(() => {
  forgetSent();
  restore();
});
