// Keyboard shortcuts. An element with data-key is clicked by that key, and j and k move among those with data-item.
import { all, closest } from "./dom.js";

/** @param {number} step */
function moveItem(step) {
  const items = all(document, "[data-item]", HTMLElement);
  const current = closest(document.activeElement, "[data-item]");
  const next = current ? items[items.indexOf(current) + step] : items.find((item) => item.getBoundingClientRect().bottom > 0);
  const handle = next && (all(next, "a.name, summary", HTMLElement)[0] ?? next);
  handle?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.matches(".file") ? "start" : "nearest" });
}

/**
 * Moves among the lines of the file that has the focus, and reports whether it could.
 * @param {number} step
 */
function moveLine(step) {
  const file = closest(document.activeElement, ".file");
  const lines = file ? all(file, "[data-side]", HTMLElement) : [];
  const current = lines.findIndex((line) => line.matches(":focus"));
  const next = lines[current + step];
  next?.focus();
  return next !== undefined;
}

/**
 * Does what a key stands for, and reports whether it stands for anything.
 * @param {string} key
 */
function press(key) {
  switch (key) {
    case "j":
    case "k":
      moveItem(key === "j" ? 1 : -1);
      return true;
    case "ArrowDown":
    case "ArrowUp":
      return moveLine(key === "ArrowDown" ? 1 : -1);
    case "x":
      all(closest(document.activeElement, "[data-item]") ?? document.head, "[type=checkbox]", HTMLElement)[0]?.click();
      return true;
  }
  const element = all(document, "[data-key]", HTMLElement).find((element) => element.dataset.key === key);
  element?.focus();
  element?.click();
  return element !== undefined;
}

document.addEventListener("keydown", (event) => {
  const field = closest(event.target, "textarea, select, input:not([type=checkbox])");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (field instanceof HTMLTextAreaElement && modified && event.key === "Enter") {
    field.form?.requestSubmit();
  } else if (field && event.key === "Escape") {
    field.blur();
  } else if (!field && !modified && !document.querySelector("dialog[open]") && press(event.key)) {
    event.preventDefault();
  }
});
