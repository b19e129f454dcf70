// Joins the three views, and routes the keys.
import { act, edit, get, isBusy, noteState } from "./api.js";
import { byId, isShown } from "./dom.js";
import { Grid } from "./grid.js";
import { People } from "./people.js";
import { Viewer } from "./viewer.js";

/** @type {Grid} */
const grid = new Grid((position) => viewer.open(position));
const viewer = new Viewer(grid);
const people = new People((record) => viewer.openRecord(record));

async function undo() {
  if (isShown("photo")) return viewer.undo();
  await edit({ do: "undo" });
  await (isShown("people") ? people.show() : grid.show(viewer.position));
}

/** @param {KeyboardEvent} event */
function nameOf({ key, shiftKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  if (shiftKey && (isLetter || key.length > 1)) return `Shift+${isLetter ? key.toUpperCase() : key}`;
  return isLetter ? key.toLowerCase() : key;
}

/** @param {string} key */
function obey(key) {
  if (key === "z") return undo();
  if (isShown("photo")) return viewer.commands.find(({ keys }) => keys.includes(key))?.run();
  if (key === "Enter" && isShown("grid")) {
    return viewer.open(viewer.position < grid.items.length ? viewer.position : 0);
  }
}

document.onkeydown = (event) => {
  const key = nameOf(event);
  const focused = /** @type {HTMLElement} */ (event.target);
  const isForFocused = focused.matches("input:not([type=range]), select") ||
    (["Enter", " "].includes(key) && focused.matches("button")) || byId("dialog").hasAttribute("open");
  if (isForFocused || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  const keys = isShown("photo") ? viewer.commands.flatMap(({ keys }) => keys) : ["z", "Enter"];
  // While the page is busy, a key may be meant for the view that is about to open.
  if (keys.includes(key)) event.preventDefault();
  else if (!isBusy()) return;
  // A key that is held must not run ahead of the pictures.
  if (!event.repeat || !isBusy()) act(() => obey(key));
};

// After a click, Enter is to approve, and not to press that button again.
document.onclick = (event) => {
  if (
    event.detail > 0 && !byId("dialog").hasAttribute("open") &&
    document.activeElement instanceof HTMLButtonElement
  ) document.activeElement.blur();
};
addEventListener("beforeunload", (event) => {
  if (isBusy()) event.preventDefault();
});
byId("show-grid").onclick = () => act(() => viewer.leave());
byId("show-people").onclick = () =>
  act(() => {
    viewer.close();
    return people.show();
  });
byId("undo").onclick = () => act(undo);

act(async () => {
  noteState(await get("state"));
  await grid.show(0);
});
