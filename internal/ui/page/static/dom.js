// Finding elements, with their types checked.

/**
 * Returns the elements of a type that match a selector.
 * @template {Element} T
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
export function all(root, selector, type) {
  return [...root.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));
}

/**
 * Returns the nearest element at or above a target that matches a selector.
 * @param {EventTarget | null} target
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function closest(target, selector) {
  const found = target instanceof Element ? target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/**
 * Calls a function for each event of a type whose target lies in an element that matches a selector.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = closest(event.target, selector);
    if (element) {
      handle(element, event);
    }
  });
}

/**
 * Calls a function now, and whenever the page has got new content.
 * @param {() => void} handle
 */
export function onContent(handle) {
  document.addEventListener("content", handle);
  handle();
}

export function announceContent() {
  document.dispatchEvent(new Event("content"));
}
