// Comments on the lines of a diff. The server keeps those that have been added, and the browser those that are being typed.
import { all, announceContent, closest, on, onContent } from "./dom.js";
import { draftsNamed, readDraft, saveDraft } from "./drafts.js";
import { refresh } from "./live.js";
import { replace } from "./parts.js";
import { ask, showFailure } from "./server.js";

/**
 * Returns what the names of the drafts on any version of a file begin with.
 * @param {HTMLElement} file
 */
function draftsOnFile(file) {
  return `comment ${location.pathname.split("/")[3]} ${file.id} `;
}

/**
 * Returns what the names of the drafts on one side of a file begin with.
 * @param {HTMLElement} file
 * @param {string} side
 */
function draftsOn(file, side) {
  return `${draftsOnFile(file)}${side} ${file.dataset[side]} `;
}

/**
 * Returns the field of a draft, if a file has it.
 * @param {HTMLElement} file
 * @param {string} name
 */
function fieldOf(file, name) {
  return all(file, "textarea", HTMLTextAreaElement).find((field) => field.dataset.draft === name);
}

/**
 * Opens the form for some lines, unless it is open, and returns its field.
 * @param {HTMLElement} file
 * @param {string} side
 * @param {number} first
 * @param {number} last
 * @returns {HTMLTextAreaElement | undefined}
 */
function openForm(file, side, first, last) {
  const name = `${draftsOn(file, side)}${first} ${last}`;
  const open = fieldOf(file, name);
  const line = all(file, `[data-side=${side}]`, HTMLElement).find((button) => Number(button.textContent) === last);
  const row = all(document, "#comment-form", HTMLTemplateElement)[0]?.content.firstElementChild?.cloneNode(true);
  if (open || !line || !(row instanceof HTMLTableRowElement)) {
    return open;
  }
  row.cells[0]?.setAttribute("colspan", String(file.querySelectorAll("col").length));
  row.querySelector("form")?.setAttribute("action", file.dataset.comments ?? "");
  for (const [key, value] of Object.entries({ side, first, last })) {
    row.querySelector(`[name=${key}]`)?.setAttribute("value", String(value));
  }
  const lines = first === last ? `line ${first}` : `lines ${first}-${last}`;
  row.querySelector("label span")?.append(`Comment on ${side === "old" ? "old " : ""}${lines}`);
  row.querySelector("textarea")?.setAttribute("data-draft", name);
  line.closest("tr")?.after(row);
  return all(row, "textarea", HTMLTextAreaElement)[0];
}

/** @param {HTMLElement} form */
function closeForm(form) {
  saveDraft(form.querySelector("textarea")?.dataset.draft ?? "", "");
  form.closest("tr.editing, .stranded")?.remove();
}

/** @type {{file: HTMLElement, side: string, line: number, field: HTMLTextAreaElement | undefined} | undefined} */
let lastOpened;

on("click", "[data-side]", (button, event) => {
  const file = closest(button, ".file");
  if (!file) {
    return;
  }
  const side = button.dataset.side ?? "";
  const line = Number(button.textContent);
  let start = line;
  let text = "";
  if (event.shiftKey && lastOpened?.file === file && lastOpened.side === side && lastOpened.field?.isConnected) {
    start = lastOpened.line;
    text = lastOpened.field.value;
    closeForm(lastOpened.field.form ?? button);
  }
  const field = openForm(file, side, Math.min(start, line), Math.max(start, line));
  lastOpened = { file, side, line: start, field };
  if (text) {
    saveDraft(field?.dataset.draft ?? "", text);
  }
  announceContent();
  field?.focus();
});

on("click", "[data-cancels]", (button) => closeForm(closest(button, "form") ?? button));

on("submit", "[data-inline]", async (form, event) => {
  event.preventDefault();
  if (!(form instanceof HTMLFormElement) || form.inert) {
    return;
  }
  const fields = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const inDiff = document.querySelector(`.file [name=comment][value="${fields.get("comment")}"]`);
  const file = closest(inDiff ?? form, ".file");
  form.inert = true;
  try {
    await ask(event.submitter?.getAttribute("formaction") ?? form.action, fields);
  } catch (error) {
    showFailure(form, error);
    return;
  } finally {
    form.inert = false;
  }
  closeForm(form);
  await Promise.all([refresh(), file && replace(file, file.dataset.source ?? "")]);
});

/**
 * Shows a draft whose lines are not in the diff, at the top of its file.
 * @param {HTMLElement} file
 * @param {string} name
 */
function showStranded(file, name) {
  const form = all(document, "#stranded-form", HTMLTemplateElement)[0]?.content.firstElementChild?.cloneNode(true);
  if (form instanceof HTMLFormElement) {
    form.querySelector("textarea")?.setAttribute("data-draft", name);
    file.querySelector("summary")?.after(form);
  }
}

// A comment that was being typed comes back with its file.
onContent(() => {
  for (const file of all(document, "[data-comments]", HTMLElement)) {
    for (const name of draftsNamed(draftsOnFile(file))) {
      if (fieldOf(file, name)) {
        continue;
      }
      const [side = "", , first, last] = name.split(" ").slice(-4);
      if (!name.startsWith(draftsOn(file, side)) || !openForm(file, side, Number(first), Number(last))) {
        showStranded(file, name);
      }
      const field = fieldOf(file, name);
      if (field) {
        field.value = readDraft(name) ?? "";
      }
    }
  }
});
