// One photo or frame, large, and the changes that can be made to it.
import { act, address, edit, get, request } from "./api.js";
import { Clip } from "./clip.js";
import { offerCommands } from "./commands.js";
import { byId, hint, make, showView } from "./dom.js";
import { Stage } from "./stage.js";

/** @typedef {import("./api.js").Photo} Photo */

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
  /** @type {Clip?} */
  clip = null;
  /** @type {import("./commands.js").Command[]} */
  commands = [];

  stage = new Stage({
    drawn: (box) => act(() => this.add(box)),
    moved: (face, box) => act(() => this.change({ do: "move", face, box })),
    pressed: () => {
      if (!this.clip?.player.isPlaying) return true;
      act(() => this.clip?.pause());
      return false;
    },
    selected: () => this.noteSelection(),
  });

  /** @param {import("./grid.js").Grid} grid */
  constructor(grid) {
    this.grid = grid;
  }

  /** Stops any clip. Call it before another view is shown. */
  close() {
    this.clip?.player.close();
  }

  leave() {
    this.close();
    return this.grid.show(this.position);
  }

  /** @param {number} position */
  async open(position) {
    const index = this.grid.items[position];
    if (index === undefined) return this.leave();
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
    this.close();
    const item = await get("item", { index });
    const timeline = item.isClip && await get("timeline", { item: index });
    this.item = item;
    this.drawing = null;
    this.stage.selected = -1;
    byId("timeline").hidden = byId("clip-help").hidden = !item.isClip;
    hint("");
    showView("photo");
    this.clip = timeline ? new Clip(this, item, timeline) : null;
    this.commands = offerCommands(this);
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
    this.selectTrack();
    this.describe(photo, hidden);
    if (this.clip && loaded.status === "fulfilled") this.clip.noteStill(record - this.clip.item.first);
    else this.clip?.player.hide();
    if (loaded.status === "rejected" && !photo.error) throw loaded.reason;
  }

  /** @param {Photo | undefined} photo that of the frame which the video shows */
  showPlaying(photo) {
    byId("picture").replaceChildren();
    this.photo = photo ?? this.photo;
    this.stage.photo = { ...this.stage.photo, faces: photo?.faces ?? [], dropped: photo?.dropped ?? [] };
    this.selectTrack();
    if (photo) this.describe(photo, this.redacted);
  }

  /** In a clip, the selection stays with its track. */
  selectTrack() {
    const track = this.clip?.rows.selected;
    if (track !== undefined) {
      this.stage.selected = this.stage.photo.faces.findIndex((face) => face.track === track);
    }
    this.stage.draw();
  }

  noteSelection() {
    this.clip?.rows.select(this.photo?.faces[this.stage.selected]?.track ?? -1);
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
  }

  /** @param {object} change */
  async change(change) {
    const record = this.photo?.index ?? 0;
    try {
      return await edit({ ...change, record });
    } finally {
      await Promise.all([this.show(record), this.clip?.reload()]);
    }
  }

  /** @param {number[]} box */
  async add(box) {
    this.stage.selected = this.photo?.faces.length ?? -1;
    const { track } = await this.change({ do: "add", box, ...this.drawing });
    if (!this.clip || !this.photo) return;
    this.drawing = { track, from: this.photo.index };
    this.clip.rows.select(track);
    this.selectTrack();
  }

  async selectedFace() {
    await this.clip?.pause();
    const face = this.photo?.faces[this.stage.selected];
    if (!face) throw new Error("Select a face first: click it, or press N.");
    return face;
  }

  async keep() {
    const { keep, spared } = await this.selectedFace();
    await this.change({ do: "keep", face: this.stage.selected, visible: !keep && !spared });
  }

  async remove() {
    await this.selectedFace();
    const face = this.stage.selected;
    this.stage.selected = -1;
    await this.change({ do: "remove", face });
  }

  selectNext() {
    this.stage.selected = this.photo?.faces.length ? (this.stage.selected + 1) % this.photo.faces.length : -1;
    this.stage.draw();
    this.noteSelection();
  }

  async flip() {
    this.redacted = !this.redacted;
    if (this.photo) await this.show(this.photo.index);
  }

  async approve() {
    await this.clip?.pause();
    if (this.photo && !this.photo.error) {
      if (!byId("picture").firstChild) throw new Error("A picture that cannot be shown cannot be approved.");
      await edit({ do: "approve", record: this.photo.index });
    }
    if (!await this.clip?.goTo(this.clip.frame + 1)) await this.open(this.position + 1);
  }

  async approveClip() {
    await this.clip?.pause();
    if (await this.clip?.approve()) await this.open(this.position + 1);
  }

  async undo() {
    await this.clip?.pause();
    const { record } = await edit({ do: "undo" });
    this.stage.selected = -1;
    this.drawing = null;
    const isInSight = this.item && record >= this.item.first && record < this.item.first + this.item.count;
    await (isInSight ? Promise.all([this.show(record), this.clip?.reload()]) : this.openRecord(record));
  }
}
