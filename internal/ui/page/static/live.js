// Keeps the elements with data-live as the server would render them now.
//
// The children of data-live="list" are matched by their ids, so those that have not changed stay as the user has left them.
// Nothing changes in a dialog that is open, unless it is data-live="always": a question is about what it showed.
import { all, announceContent } from "./dom.js";
import { ask } from "./server.js";

/** @type {WeakMap<Element, string>} The HTML that the server last sent for an element. */
const sent = new WeakMap();

/** @param {Element} element */
function remember(element) {
  sent.set(element, element.outerHTML);
  if (element.matches("[data-live=list]")) {
    [...element.children].forEach(remember);
  }
}

/**
 * Reports whether the user has selected text in a session's row or in a step, which then waits for its update.
 * @param {Element} element
 */
function isSelected(element) {
  const selection = getSelection();
  return element.matches("[data-item]") && selection?.isCollapsed === false && element.contains(selection.anchorNode);
}

/**
 * Returns the element that stands for fresh, which is old if that could be kept.
 * @param {Element} old
 * @param {Element} fresh
 * @returns {Element}
 */
function update(old, fresh) {
  if (old.matches("[data-live=list]")) {
    old.toggleAttribute("data-follows", fresh.hasAttribute("data-follows"));
    updateChildren(old, fresh);
    return old;
  }
  if (sent.get(old) === fresh.outerHTML || old.matches("dialog[open]") || isSelected(old)) {
    return old;
  }
  remember(fresh);
  const wasOpen = all(old, "details.call", HTMLDetailsElement).map((details) => details.open);
  all(fresh, "details.call", HTMLDetailsElement).forEach((details, i) => {
    details.open ||= wasOpen[i] ?? false;
  });
  old.replaceWith(fresh);
  return fresh;
}

/**
 * @param {Element} list
 * @param {Element} fresh
 */
function updateChildren(list, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const olds = new Map([...list.children].map((child) => [child.id, child]));
  for (const [id, child] of olds) {
    if (!wanted.has(id)) {
      child.remove();
    }
  }
  /** @type {Element | null} */
  let previous = null;
  for (const child of [...fresh.children]) {
    const old = olds.get(child.id);
    if (!old) {
      remember(child);
    }
    const placed = old ? update(old, child) : child;
    /** @type {Element | null} */
    const next = previous ? previous.nextElementSibling : list.firstElementChild;
    if (next !== placed) {
      list.insertBefore(placed, next);
    }
    previous = placed;
  }
}

/** @param {ParentNode} root */
function outermostLive(root) {
  return all(root, "[data-live]", HTMLElement).filter((element) => !element.parentElement?.closest("[data-live]"));
}

/** @param {DocumentFragment} page */
function apply(page) {
  const focused = document.activeElement?.id;
  const checked = all(document, "#chosen :checked", HTMLInputElement).map((box) => box.id);
  const scroller = document.documentElement;
  const follows = document.querySelector("[data-follows]") && scrollY > 0 && scroller.scrollHeight - innerHeight - scrollY < 40;
  // Beside a diff, the dialogs keep the version that the diff shows.
  const shown = document.getElementById("outdated")?.dataset.shown;
  const outdated = shown !== undefined && shown !== page.getElementById("heading")?.dataset.version;
  const keepsDialogs = outdated || document.querySelector("dialog[open]");
  for (const old of outermostLive(document)) {
    const fresh = page.getElementById(old.id);
    if (fresh && !(keepsDialogs && old.id === "dialogs")) {
      update(old, fresh);
    }
  }
  for (const box of all(document, "#chosen [type=checkbox]", HTMLInputElement)) {
    box.checked = checked.includes(box.id);
  }
  if (focused && document.activeElement?.id !== focused) {
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
  if (follows) {
    scrollTo(0, scroller.scrollHeight);
  }
  announceContent();
}

let latest = 0;

// A click is lost if its element is replaced between the press and the release.
let pressed = false;
for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu", "input"]) {
  addEventListener(type, () => {
    pressed = type === "pointerdown";
  });
}

// The answer to an earlier call never replaces that to a later call.
export async function refresh() {
  const call = ++latest;
  const banner = document.getElementById("offline");
  let failure = "";
  try {
    const page = await ask(location.href);
    if (call === latest && !pressed) {
      apply(page);
    }
  } catch (error) {
    failure = error instanceof Error ? error.message : String(error);
  }
  if (banner && banner.textContent !== failure) {
    banner.textContent = failure;
    banner.hidden = !failure;
  }
}

// A slow answer makes for a longer pause, so that the page takes at most a fifth of the server's time.
async function poll() {
  const begun = performance.now();
  if (!document.hidden) {
    await refresh();
  }
  setTimeout(poll, Math.max(1000, 4 * (performance.now() - begun)));
}

outermostLive(document).forEach(remember);
if (document.querySelector("#chosen, #heading")) {
  addEventListener("load", () => setTimeout(poll, document.querySelector("[data-partial]") ? 0 : 500));
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
