// The page's script. The server renders all HTML, and these modules only move it into place.
import { all, closest, on, onContent } from "./dom.js";
import { refresh } from "./live.js";
import "./drafts.js";
import "./parts.js";
import "./comments.js";
import "./keys.js";

on("click", "[data-opens]", (button) => all(document, `#${button.dataset.opens}`, HTMLDialogElement)[0]?.showModal());
on("click", "[data-closes]", (button) => button.closest("dialog")?.close());

on("click", "#theme", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

// A second click must not start a second job.
on("submit", "form[method=post]:not([data-inline])", (form) => {
  form.inert = true;
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The board follows its filters as they are typed, and its address follows too.
on("input", "[data-filters]", (form) => {
  if (form instanceof HTMLFormElement) {
    const filled = [...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
    history.replaceState(null, "", `?${new URLSearchParams(filled)}`);
    refresh();
  }
});

function countSelected() {
  const count = document.querySelectorAll("#chosen :checked").length;
  for (const button of all(document, "#merge-chosen", HTMLButtonElement)) {
    button.disabled = count === 0;
    button.textContent = count === 0 ? "Merge selected" : `Merge ${count} selected`;
  }
}

on("click", "[data-selects-all]", (button) => {
  const boxes = all(closest(button, "section") ?? button, "[type=checkbox]", HTMLInputElement);
  const select = boxes.some((box) => !box.checked);
  for (const box of boxes) {
    box.checked = select;
  }
  countSelected();
});
on("change", "#chosen", countSelected);
onContent(countSelected);
