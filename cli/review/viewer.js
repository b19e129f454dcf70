// One photo or frame, large, and the commands that change it.
import { act, address, edit, get, request } from "./api.js";
import { byId, inputById, make, showView } from "./dom.js";
import { Stage } from "./stage.js";

/**
 * @typedef {import("./api.js").Photo} Photo
 * @typedef {{keys: string[], title: string, run: () => unknown, forClips?: boolean}} Command
 */

const PHOTO_SIDE = 6000;

/** @param {string} src */
async function loadImage(src) {
  const image = make("img", { src, alt: "" });
  // An image does not say why it failed, but the server does.
  await image.decode().catch(() => request(src));
  return image;
}

export class Viewer {
  /** In the grid's list. */
  position = 0;
  /** @type {import("./api.js").Item?} */
  item = null;
  /** @type {Photo?} */
  photo = null;
  redacted = false;
  /** @type {{track: number, from: number}?} the box that was drawn last in this clip, which the next one continues */
  drawing = null;
  /** @type {Map<string, Promise<HTMLImageElement>>} this picture and the next */
  images = new Map();
  stage = new Stage({
    drawn: (box) => act(() => this.add(box)),
    moved: (face, box) => act(() => this.change({ do: "move", face, box })),
  });

  /** @type {Command[]} */
  commands = [
    { keys: ["Enter", "a"], title: "Approve, and go on", run: () => this.approve(false) },
    { keys: ["Shift+Enter"], title: "Approve the clip", run: () => this.approve(true), forClips: true },
    { keys: ["r"], title: "Show it redacted", run: () => this.flip() },
    { keys: ["n"], title: "Select next face", run: () => this.selectNext() },
    { keys: ["k"], title: "Keep face visible", run: () => this.keep(false) },
    { keys: ["Shift+K"], title: "Keep its track", run: () => this.keep(true), forClips: true },
    { keys: ["Delete", "Backspace"], title: "Delete box", run: () => this.remove(false) },
    {
      keys: ["Shift+Delete", "Shift+Backspace"],
      title: "Delete its track",
      run: () => this.remove(true),
      forClips: true,
    },
    { keys: ["."], title: "Next frame", run: () => this.step(1), forClips: true },
    { keys: [","], title: "Frame before", run: () => this.step(-1), forClips: true },
    { keys: ["t"], title: "Draw another track", run: () => this.drawing = null, forClips: true },
    { keys: ["ArrowRight"], title: "Next", run: () => this.open(this.position + 1) },
    { keys: ["ArrowLeft"], title: "Back", run: () => this.open(Math.max(this.position - 1, 0)) },
    { keys: ["z"], title: "Undo", run: () => this.undo() },
    { keys: ["+", "="], title: "Zoom in", run: () => this.stage.zoom(1.5) },
    { keys: ["-"], title: "Zoom out", run: () => this.stage.zoom(1 / 1.5) },
    { keys: ["0"], title: "Fit", run: () => this.stage.fit() },
    { keys: ["Escape"], title: "To the grid", run: () => this.grid.show(this.position) },
  ];

  /** @param {import("./grid.js").Grid} grid */
  constructor(grid) {
    this.grid = grid;
    const slider = inputById("frame");
    slider.oninput = () => act(() => this.item && this.goTo(this.item.first + slider.valueAsNumber));
    slider.onpointerup = () => slider.blur();
  }

  get available() {
    return this.commands.filter((command) => !command.forClips || this.item?.isClip);
  }

  /** @param {number} position */
  async open(position) {
    const index = this.grid.items[position];
    if (index === undefined) return this.grid.show(this.position);
    this.position = position;
    await this.enter(index);
    const next = this.grid.items[position + 1];
    if (next !== undefined) {
      get("item", { index: next }).then(({ shown }) => this.image(shown.index)).catch(() => {});
    }
  }

  /** @param {number} record */
  async openRecord(record) {
    const { item } = await get("record", { index: record });
    if (this.grid.items.includes(item)) this.position = this.grid.items.indexOf(item);
    await this.enter(item, record);
  }

  /**
   * @param {number} index of an item
   * @param {number} [record] by default a clip's first
   */
  async enter(index, record) {
    const item = this.item = await get("item", { index });
    this.drawing = null;
    this.stage.selected = -1;
    byId("timeline").hidden = byId("clip-help").hidden = !item.isClip;
    inputById("frame").max = String(item.count - 1);
    byId("commands").replaceChildren(...this.available.map(({ keys, title, run }) => {
      const key = keys[0].replace("ArrowRight", "→").replace("ArrowLeft", "←").replace("Shift+", "⇧ ");
      return make("button", { onclick: () => act(run) }, title, make("kbd", {}, key));
    }));
    showView("photo");
    await this.show(record ?? item.first, true);
  }

  /** @param {number} record */
  image(record) {
    const src = address("picture", { record, side: PHOTO_SIDE });
    const image = this.images.get(src) ?? loadImage(src);
    this.images.set(src, image);
    for (const old of [...this.images.keys()].slice(0, -3)) this.images.delete(old);
    return image;
  }

  /**
   * The picture and its boxes change together, so nobody approves one for the other.
   * @param {number} record
   */
  async show(record, anew = false) {
    /** @type {Photo} */
    const photo = await get("record", { index: record });
    const hidden = this.redacted && !photo.error;
    const loading = hidden
      ? loadImage(address("picture", { record, side: PHOTO_SIDE, redacted: Math.random() }))
      : this.image(record);
    const [loaded] = await Promise.allSettled([loading]);
    byId("picture").replaceChildren(...(loaded.status === "fulfilled" ? [loaded.value] : []));
    this.stage.photo = this.photo = photo;
    this.stage.element.classList.toggle("redacted", hidden);
    if (anew) this.stage.fit();
    this.stage.draw();
    this.describe(photo, hidden);
    if (loaded.status === "rejected" && !photo.error) throw loaded.reason;
  }

  /**
   * @param {Photo} photo
   * @param {boolean} hidden
   */
  describe(photo, hidden) {
    const notes = [
      `${this.position + 1} of ${this.grid.items.length}`,
      `faces: ${photo.faces.length}`,
      photo.review,
      ...photo.reasons,
    ];
    byId("name").textContent = photo.name;
    byId("about").textContent = photo.error ??
      [...notes, hidden && "as redact would write it"].filter(Boolean).join(" · ");
    byId("frame-number").textContent = `frame ${photo.frame}`;
    if (!byId("frame").matches(":active")) {
      inputById("frame").value = String(photo.index - (this.item?.first ?? 0));
    }
  }

  /** @param {object} change */
  async change(change) {
    const record = this.photo?.index ?? 0;
    try {
      return await edit({ ...change, record });
    } finally {
      await this.show(record);
    }
  }

  /** @param {number[]} box */
  async add(box) {
    this.stage.selected = this.photo?.faces.length ?? -1;
    const { track } = await this.change({ do: "add", box, ...this.drawing });
    if (this.item?.isClip && this.photo) this.drawing = { track, from: this.photo.index };
  }

  selectedFace() {
    const face = this.photo?.faces[this.stage.selected];
    if (!face) throw new Error("Select a face first: click it, or press N.");
    return face;
  }

  /** @param {boolean} whole its track */
  keep(whole) {
    const { keep, spared } = this.selectedFace();
    return this.change({ do: "keep", face: this.stage.selected, visible: !keep && !spared, whole });
  }

  /** @param {boolean} whole its track */
  remove(whole) {
    this.selectedFace();
    const face = this.stage.selected;
    this.stage.selected = -1;
    return this.change({ do: "remove", face, whole });
  }

  selectNext() {
    this.stage.selected = this.photo?.faces.length ? (this.stage.selected + 1) % this.photo.faces.length : -1;
    this.stage.draw();
  }

  async flip() {
    this.redacted = !this.redacted;
    if (this.photo) await this.show(this.photo.index);
  }

  /** @param {number} record of this clip. The selection stays with its track. */
  async goTo(record) {
    if (record === this.photo?.index) return;
    const track = this.photo?.faces[this.stage.selected]?.track ?? -1;
    this.stage.selected = -1;
    await this.show(record);
    this.stage.selected = this.stage.photo.faces.findIndex((face) => face.track === track);
    this.stage.draw();
  }

  /**
   * Says whether the clip has such a frame.
   * @param {number} frames
   */
  async step(frames) {
    const record = (this.photo?.index ?? 0) + frames;
    const exists = this.item !== null && record >= this.item.first &&
      record < this.item.first + this.item.count;
    if (exists) await this.goTo(record);
    return exists;
  }

  /** @param {boolean} whole the clip */
  async approve(whole) {
    if (this.photo && !this.photo.error) {
      if (!byId("picture").firstChild) throw new Error("A picture that cannot be shown cannot be approved.");
      await edit({ do: "approve", record: this.photo.index, whole });
    }
    if (whole || !await this.step(1)) await this.open(this.position + 1);
  }

  async undo() {
    const { record } = await edit({ do: "undo" });
    this.stage.selected = -1;
    this.drawing = null;
    const isInSight = this.item && record >= this.item.first && record < this.item.first + this.item.count;
    await (isInSight ? this.show(record) : this.openRecord(record));
  }
}
