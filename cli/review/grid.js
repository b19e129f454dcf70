// The grid. Only the tiles in sight exist, so its length costs nothing.
import { act, address, get } from "./api.js";
import { byId, complain, inputById, make, makeSvg, place, showView } from "./dom.js";

const TILE_WIDTH = 190;
const ROW_HEIGHT = 190;
/** Browsers refuse taller elements, so a longer grid scrolls faster than its bar. */
const MAX_HEIGHT = 15_000_000;

/** @param {import("./api.js").Item} item */
function contentsOf({ shown, isClip, approved }) {
  const image = make("img", { alt: "", src: address("picture", { record: shown.index, side: 400 }) });
  image.onerror = () => image.remove();
  const boxes = shown.faces.map(({ box: [x, y, width, height], keep, spared }) =>
    makeSvg("rect", { x, y, width, height, class: keep || spared ? "kept" : "" })
  );
  const overlay = shown.width
    ? [makeSvg("svg", { viewBox: `0 0 ${shown.width} ${shown.height}` }, ...boxes)]
    : [];
  const notes = approved ? ["✓ approved"] : [shown.review === "edited" ? "edited" : "", ...shown.reasons];
  return [
    make("div", { className: "thumbnail" }, image, ...overlay),
    make("span", { title: shown.error ?? shown.name }, shown.name, isClip ? " (clip)" : ""),
    make("span", { className: approved ? "reasons approved" : "reasons" }, notes.filter(Boolean).join(", ")),
  ];
}

export class Grid {
  /** @type {number[]} the items that the filter lets through */
  items = [];
  /** @type {Map<number, HTMLElement>} by position */
  tiles = new Map();
  scroller = byId("scroller");

  /** @param {(position: number) => unknown} open */
  constructor(open) {
    this.open = open;
    this.scroller.onscroll = () => this.layOut();
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
    for (const id of ["filter", "order", "search"]) byId(id).oninput = () => act(() => this.show(0));
  }

  get columns() {
    return Math.max(2, Math.floor(this.scroller.clientWidth / TILE_WIDTH));
  }

  get scale() {
    const inSight = this.scroller.clientHeight;
    return Math.max(
      1,
      (Math.ceil(this.items.length / this.columns) * ROW_HEIGHT - inSight) / (MAX_HEIGHT - inSight),
    );
  }

  /** @param {number} position the one to have in sight */
  async show(position) {
    const [filter, order, text] = ["filter", "order", "search"].map((id) => inputById(id).value);
    this.items = await get("list", { filter, order, text });
    byId("listed").textContent = `${this.items.length.toLocaleString()} listed. Click one, or press Enter.`;
    showView("grid");
    for (const shown of [...this.tiles.keys()]) this.drop(shown);
    this.layOut();
    this.scroller.scrollTop = (Math.floor(position / this.columns) - 1) * ROW_HEIGHT / this.scale;
  }

  /** @param {number} position */
  drop(position) {
    // Or the browser would go on waiting for pictures that have scrolled by.
    this.tiles.get(position)?.querySelector("img")?.removeAttribute("src");
    this.tiles.get(position)?.remove();
    this.tiles.delete(position);
  }

  /** @param {number} position */
  add(position) {
    const tile = make("button", { className: "tile", onclick: () => act(() => this.open(position)) });
    this.tiles.set(position, byId("tiles").appendChild(tile));
    setTimeout(async () => {
      if (!tile.isConnected) return;
      const item = await get("item", { index: this.items[position] }).catch((error) =>
        complain(error.message)
      );
      if (item && tile.isConnected) tile.append(...contentsOf(item));
    }, 40);
    return tile;
  }

  layOut() {
    const { columns, scroller } = this;
    const width = scroller.clientWidth / columns;
    const height = Math.min(Math.ceil(this.items.length / columns) * ROW_HEIGHT, MAX_HEIGHT);
    byId("tiles").style.height = `${height}px`;
    const top = scroller.scrollTop * this.scale;
    const first = Math.floor(top / ROW_HEIGHT) * columns;
    const end = Math.min(
      this.items.length,
      Math.ceil((top + scroller.clientHeight) / ROW_HEIGHT + 1) * columns,
    );
    for (const position of [...this.tiles.keys()]) {
      if (position < first || position >= end) this.drop(position);
    }
    for (let position = first; position < end; ++position) {
      const y = Math.floor(position / columns) * ROW_HEIGHT - top + scroller.scrollTop;
      place(this.tiles.get(position) ?? this.add(position), [
        position % columns * width,
        y,
        width,
        ROW_HEIGHT,
      ]);
    }
  }
}
