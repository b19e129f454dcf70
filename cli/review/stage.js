// One picture with its boxes: zooming, panning, and what the pointer does to them.
import { byId, make, place } from "./dom.js";

/**
 * @typedef {import("./api.js").Photo} Photo
 * @typedef {{x: number, y: number}} Point
 * @typedef {object} Listener
 * @property {(box: number[]) => void} drawn
 * @property {(face: number, box: number[]) => void} moved
 * @property {() => boolean} pressed says whether the boxes may be changed now
 * @property {() => void} selected
 */

/** In CSS pixels. Anything shorter is a click. */
const LEAST_DRAG = 4;
const DOUBTFUL_SCORE = 0.7;

/**
 * @param {Point} a
 * @param {Point} b
 */
const spanning = (a, b) => [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.abs(a.x - b.x), Math.abs(a.y - b.y)];

/**
 * @param {import("./api.js").Face} face
 * @param {boolean} withScore
 */
function labelOf({ keep, spared, person, track, score }, withScore) {
  const why = keep ? "visible" : spared && "spared";
  const words = [why, person, track !== null && `#${track}`, withScore && score?.toFixed(2)];
  return words.filter(Boolean).join(" ");
}

export class Stage {
  element = byId("stage");
  /** @type {Pick<Photo, "width" | "height" | "faces" | "dropped">} */
  photo = { width: 1, height: 1, faces: [], dropped: [] };
  /** The place of a face in the photo's list, or -1. */
  selected = -1;
  /** @type {number[]?} the box that is being drawn */
  sketch = null;
  /** CSS pixels for each of the photo's, and where its corner lies. */
  view = { scale: 1, x: 0, y: 0 };

  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
    this.element.onpointerdown = (event) => this.press(event);
    this.element.oncontextmenu = (event) => event.preventDefault();
    this.element.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.onStage(event));
    };
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  /** @param {MouseEvent} event */
  onStage(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /**
   * Within the photo. Its pixels' centres are whole numbers, so its corner is at -0.5.
   * @param {MouseEvent} event
   */
  inPhoto(event) {
    const { x, y } = this.onStage(event);
    /** @type {(value: number, side: number) => number} */
    const within = (value, side) => Math.min(Math.max(value / this.view.scale, 0), side) - 0.5;
    return { x: within(x - this.view.x, this.photo.width), y: within(y - this.view.y, this.photo.height) };
  }

  fit() {
    const { clientWidth, clientHeight } = this.element;
    const { width, height } = this.photo;
    const scale = Math.min(clientWidth / (width || 1), clientHeight / (height || 1)) * 0.96;
    this.view = { scale, x: (clientWidth - width * scale) / 2, y: (clientHeight - height * scale) / 2 };
    this.draw();
  }

  /**
   * @param {number} factor
   * @param {Point} about the point of the stage that stays
   */
  zoom(factor, about = { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 }) {
    const { scale, x, y } = this.view;
    const by = Math.min(Math.max(scale * factor, 0.01), 32) / scale;
    this.view = { scale: scale * by, x: about.x + (x - about.x) * by, y: about.y + (y - about.y) * by };
    this.draw();
  }

  /** @param {number[]} box */
  shown([x, y, width, height]) {
    const { scale } = this.view;
    return [this.view.x + (x + 0.5) * scale, this.view.y + (y + 0.5) * scale, width * scale, height * scale];
  }

  /**
   * @param {number[]} box
   * @param {string} kind
   * @param {string} label
   */
  outline(box, kind, label) {
    const shown = this.shown(box);
    const fits = shown[2] > 24 || kind.includes("selected");
    const element = make(
      "div",
      { className: `box ${kind}`, title: label },
      make("span", {}, fits ? label : ""),
    );
    place(element, shown);
    return element;
  }

  draw() {
    const { width, height, faces, dropped } = this.photo;
    for (const id of ["picture", "film"]) place(byId(id), this.shown([-0.5, -0.5, width, height]));
    const boxes = dropped.map(({ box, reason, visible }, index) => {
      const element = this.outline(
        box,
        "dropped",
        `${reason}, ${visible ? "visible: click to hide" : "hidden"}`,
      );
      element.dataset.dropped = String(index);
      return element;
    });
    // The smallest lie on top, so that each can be reached.
    for (const [index, face] of [...faces.entries()].sort(([, a], [, b]) => b.box[2] - a.box[2])) {
      const isDoubtful = (face.score ?? 1) < DOUBTFUL_SCORE;
      const kind = face.keep || face.spared ? "kept" : isDoubtful ? "hidden doubtful" : "hidden";
      const element = this.outline(
        face.box,
        index === this.selected ? `${kind} selected` : kind,
        labelOf(face, isDoubtful || index === this.selected),
      );
      element.dataset.face = String(index);
      for (const corner of index === this.selected ? ["nw", "ne", "sw", "se"] : []) {
        element.appendChild(make("div", { className: "handle" })).dataset.corner = corner;
      }
      boxes.push(element);
    }
    byId("boxes").replaceChildren(
      ...boxes,
      ...(this.sketch ? [this.outline(this.sketch, "hidden selected", "")] : []),
    );
  }

  /**
   * Follows the pointer until it is let go.
   * @param {PointerEvent} start
   * @param {(event: PointerEvent) => void} move
   * @param {(moved: boolean) => void} end
   */
  drag(start, move, end = () => {}) {
    let moved = false;
    this.element.setPointerCapture(start.pointerId);
    this.element.onpointermove = (event) => {
      moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) >= LEAST_DRAG;
      if (moved) move(event);
      this.draw();
    };
    this.element.onpointerup = () => {
      this.element.onpointermove = this.element.onpointerup = null;
      end(moved);
      this.draw();
    };
  }

  /** @param {PointerEvent} start */
  press(start) {
    const target = /** @type {HTMLElement} */ (start.target);
    if (start.shiftKey || start.button !== 0) return this.pan(start);
    if (!this.listener.pressed()) return;
    const face = /** @type {HTMLElement?} */ (target.closest("[data-face]"))?.dataset.face;

    this.selected = Number(face ?? -1);
    if (face !== undefined) this.reshape(start, target.dataset.corner);
    else this.sketchFrom(start, target.dataset.dropped);
    this.draw();
    this.listener.selected();
  }

  /** @param {PointerEvent} start */
  pan(start) {
    const { scale, x, y } = this.view;
    this.drag(start, (event) => {
      this.view = { scale, x: x + event.clientX - start.clientX, y: y + event.clientY - start.clientY };
    });
  }

  /**
   * @param {PointerEvent} start
   * @param {string | undefined} dropped the dropped face under the pointer, which a click makes a face again
   */
  sketchFrom(start, dropped) {
    this.drag(start, (event) => this.sketch = spanning(this.inPhoto(start), this.inPhoto(event)), () => {
      const box = this.sketch ?? this.photo.dropped[Number(dropped)]?.box;
      this.sketch = null;
      if (box && Math.min(box[2], box[3]) >= 2) this.listener.drawn(box);
    });
  }

  /**
   * @param {PointerEvent} start
   * @param {string | undefined} corner none to move the whole box
   */
  reshape(start, corner) {
    const index = this.selected;
    const face = this.photo.faces[index];
    const [x, y, width, height] = face.box;
    const from = this.inPhoto(start);
    const anchor = { x: corner?.includes("w") ? x + width : x, y: corner?.includes("n") ? y + height : y };
    this.drag(start, (event) => {
      const to = this.inPhoto(event);
      face.box = corner ? spanning(anchor, to) : [x + to.x - from.x, y + to.y - from.y, width, height];
    }, (moved) => moved && this.listener.moved(index, face.box));
  }
}
