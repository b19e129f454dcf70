// The viewer's keys and buttons.
import { act } from "./api.js";
import { ask, byId, make } from "./dom.js";

/**
 * @typedef {object} Command
 * @property {string[]} keys
 * @property {string} title
 * @property {() => unknown} run
 * @property {boolean} [hasButton] the others are listed behind "?"
 */

/** @param {Command} command */
function labelOf({ keys: [key], title }) {
  const names = { ArrowRight: "→", ArrowLeft: "←", "Shift+": "⇧ ", " ": "Space" };
  const name = key.replace(/Arrow\w+|Shift\+| /g, (part) => names[/** @type {keyof names} */ (part)]);
  return [title, make("kbd", {}, name)];
}

/**
 * @param {import("./viewer.js").Viewer} viewer
 * @param {import("./clip.js").Clip} clip
 * @returns {Command[]}
 */
const clipCommands = (viewer, clip) => [
  { keys: [" "], title: "Play or pause", run: () => clip.toggle(), hasButton: true },
  { keys: ["d"], title: "Next doubtful moment", run: () => clip.goToDoubt(true), hasButton: true },
  {
    keys: ["r"],
    title: "Show it redacted",
    run: () => clip.whilePaused(() => viewer.flip()),
    hasButton: true,
  },
  { keys: ["Shift+Enter"], title: "Approve the clip", run: () => viewer.approveClip(), hasButton: true },
  { keys: ["Shift+D"], title: "Doubtful moment before", run: () => clip.goToDoubt(false) },
  { keys: ["."], title: "Next frame", run: () => clip.goTo(clip.frame + 1) },
  { keys: [","], title: "Frame before", run: () => clip.goTo(clip.frame - 1) },
  { keys: ["Shift+ArrowRight"], title: "Five seconds on", run: () => clip.skip(5) },
  { keys: ["Shift+ArrowLeft"], title: "Five seconds back", run: () => clip.skip(-5) },
  { keys: [">"], title: "Faster", run: () => clip.changeSpeed(1) },
  { keys: ["<"], title: "Slower", run: () => clip.changeSpeed(-1) },
  { keys: ["Enter", "a"], title: "Approve this frame", run: () => viewer.approve() },
  { keys: ["k"], title: "Keep face in this frame", run: () => viewer.keep() },
  { keys: ["Delete", "Backspace"], title: "Delete box in this frame", run: () => viewer.remove() },
  { keys: ["Shift+K"], title: "Keep its track visible", run: () => clip.keep(clip.selectedTrack()) },
  {
    keys: ["Shift+Delete", "Shift+Backspace"],
    title: "Delete its track",
    run: () => clip.changeTrack({ do: "remove" }, clip.selectedTrack()),
  },
  { keys: ["s"], title: "Split its track here", run: () => clip.split(clip.selectedTrack()) },
  { keys: ["j"], title: "Join its track to another", run: () => clip.askWhatToJoin(clip.selectedTrack()) },
  { keys: ["t"], title: "Draw another track", run: () => viewer.drawing = null },
];

/**
 * @param {import("./viewer.js").Viewer} viewer
 * @returns {Command[]}
 */
const photoCommands = (viewer) => [
  { keys: ["Enter", "a"], title: "Approve, and go on", run: () => viewer.approve(), hasButton: true },
  { keys: ["r"], title: "Show it redacted", run: () => viewer.flip(), hasButton: true },
  { keys: ["k"], title: "Keep face visible", run: () => viewer.keep(), hasButton: true },
  { keys: ["Delete", "Backspace"], title: "Delete box", run: () => viewer.remove(), hasButton: true },
];

/**
 * Gives the commands for what the viewer has open, and shows their buttons.
 * @param {import("./viewer.js").Viewer} viewer
 */
export function offerCommands(viewer) {
  const listKeys = () =>
    ask(make("div", { className: "keys" }, ...commands.map((it) => make("p", {}, ...labelOf(it)))), [
      "Close",
    ]);
  /** @type {Command[]} */
  const commands = [
    ...viewer.clip ? clipCommands(viewer, viewer.clip) : photoCommands(viewer),
    { keys: ["n"], title: "Select next face", run: () => viewer.selectNext() },
    { keys: ["ArrowRight"], title: "Next", run: () => viewer.open(viewer.position + 1), hasButton: true },
    { keys: ["ArrowLeft"], title: "Back", run: () => viewer.open(Math.max(viewer.position - 1, 0)) },
    { keys: ["z"], title: "Undo", run: () => viewer.undo() },
    { keys: ["+", "="], title: "Zoom in", run: () => viewer.stage.zoom(1.5) },
    { keys: ["-"], title: "Zoom out", run: () => viewer.stage.zoom(1 / 1.5) },
    { keys: ["0"], title: "Fit", run: () => viewer.stage.fit() },
    { keys: ["Escape"], title: "To the grid", run: () => viewer.leave() },
    { keys: ["?"], title: "All keys", run: () => void listKeys(), hasButton: true },
  ];
  byId("commands").replaceChildren(
    ...commands.filter((it) => it.hasButton).map((it) =>
      make("button", { onclick: () => act(it.run) }, ...labelOf(it))
    ),
  );
  return commands;
}
