// Making elements. Text always goes in as text, never as markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Node[]} children
 */
export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {number[]} box x, y, width and height, in CSS pixels
 */
export function place(element, box) {
  const [left, top, width, height] = box.map((value) => `${value}px`);
  Object.assign(element.style, { left, top, width, height });
}

/** @param {string} message empty to clear it */
export function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

/**
 * Resolves to the place of the chosen answer, or to -1 after Escape. The first has the focus.
 * @param {Node | string} question
 * @param {string[]} answers
 * @returns {Promise<number>}
 */
export function ask(question, answers) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const buttons = answers.map((answer, place) => make("button", { value: String(place) }, answer));
  const form = make("form", {}, ...buttons);
  // The page may submit no form, so the buttons close the dialog themselves.
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close(/** @type {HTMLButtonElement} */ (event.submitter).value);
  };
  dialog.replaceChildren(question, form);
  dialog.returnValue = "-1";
  dialog.showModal();
  return new Promise((resolve) => dialog.onclose = () => resolve(Number(dialog.returnValue)));
}

/** @param {string} message what the user is to know or do next; empty to clear it */
export const hint = (message) => byId("hint").textContent = message;

/** @param {number} seconds */
export function timeCode(seconds) {
  const code = new Date(Math.round(seconds * 1000)).toISOString();
  return code.slice(seconds < 3600 ? 14 : 11, 22);
}

/** @typedef {"grid" | "photo" | "people"} View */

/** @param {View} view */
export function showView(view) {
  for (const other of ["grid", "photo", "people"]) byId(`${other}-view`).hidden = other !== view;
  byId("show-grid").setAttribute("aria-current", String(view !== "people"));
  byId("show-people").setAttribute("aria-current", String(view === "people"));
}

/** @param {View} view */
export const isShown = (view) => !byId(`${view}-view`).hidden;
