// Loads the parts of a diff as they come into view, or as the user asks for them.
import { all, announceContent, on, onContent } from "./dom.js";
import { ask, showFailure } from "./server.js";

/**
 * Puts the HTML at an address in an element's place.
 * @param {Element} element
 * @param {string} address
 */
export async function replace(element, address) {
  try {
    element.replaceWith(await ask(address));
    announceContent();
  } catch (error) {
    showFailure(element, error);
  }
}

/** @type {WeakSet<Element>} */
const watched = new WeakSet();

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) {
        watcher.unobserve(target);
        replace(target, target.getAttribute("data-load") ?? "");
      }
    }
  },
  { rootMargin: "600px" },
);

onContent(() => {
  for (const element of all(document, "[data-load]", HTMLElement).filter((element) => !watched.has(element))) {
    watched.add(element);
    watcher.observe(element);
  }
  const outdated = document.getElementById("outdated");
  if (outdated) {
    outdated.hidden = outdated.dataset.shown === document.getElementById("heading")?.dataset.version;
  }
});

on("click", "[data-replaces]", (link, event) => {
  event.preventDefault();
  replace(link.closest(".file") ?? link, link.dataset.replaces ?? "");
});

// The tree's link to a file that is on the page already needs no new page.
on("click", ".tree a", (link, event) => {
  const file = document.getElementById(link.dataset.file ?? "");
  if (file && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    history.replaceState(null, "", link.getAttribute("href"));
    file.scrollIntoView();
    file.querySelector("summary")?.focus({ preventScroll: true });
  }
});

on("click", "[data-view]", (link) => {
  // biome-ignore lint/suspicious/noDocumentCookie: the cookie must be set before the link is followed
  document.cookie = `view=${link.dataset.view}; path=${document.documentElement.dataset.base}; max-age=31536000; samesite=strict`;
});
