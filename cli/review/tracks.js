// A row for each track of a clip. Only the rows in sight exist, so their number costs nothing.
import { act, address } from "./api.js";
import { byId, make } from "./dom.js";

/**
 * @typedef {import("./api.js").Track} Track
 * @typedef {object} Listener
 * @property {(track: Track, frame: number) => unknown} chosen
 * @property {(track: Track, person: string) => unknown} named
 * @property {(track: Track) => [string, () => unknown][]} actionsFor
 */

const ROW_HEIGHT = 40;

export class TrackRows {
  scroller = byId("track-scroller");
  /** @type {Track[]} */
  tracks = [];
  /** @type {Map<number, HTMLElement>} by position */
  rows = new Map();
  /** The number of a track, or -1. */
  selected = -1;
  /** @type {Map<string, HTMLImageElement>} the faces in sight, which an edit need not load again */
  faces = new Map();
  loading = Promise.resolve();

  /**
   * @param {import("./api.js").Item} item
   * @param {Listener} listener
   */
  constructor(item, listener) {
    this.item = item;
    this.listener = listener;
    this.scroller.onscroll = () => this.layOut();
    this.scroller.scrollTop = 0;
  }

  /** @param {Track[]} tracks */
  show(tracks) {
    this.tracks = [...tracks].sort((a, b) => a.spans[0][0] - b.spans[0][0]);
    this.rows.clear();
    byId("tracks").replaceChildren();
    byId("tracks").style.height = `${tracks.length * ROW_HEIGHT}px`;
    this.layOut();
  }

  /** @param {number} track */
  select(track) {
    this.selected = track;
    this.reveal(track);
    for (const [position, row] of this.rows) {
      row.classList.toggle("selected", this.tracks[position].track === track);
    }
  }

  /** @param {number} track */
  reveal(track) {
    const top = this.tracks.findIndex((it) => it.track === track) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.scroller;
    if (top >= 0 && (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight)) {
      this.scroller.scrollTop = top;
    }
  }

  layOut() {
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    const end = Math.min(this.tracks.length, first + Math.ceil(innerHeight / 4 / ROW_HEIGHT) + 1);
    for (const [position, row] of this.rows) {
      if (position >= first && position < end) continue;
      row.remove();
      this.rows.delete(position);
    }
    for (let position = first; position < end; ++position) {
      if (this.rows.has(position)) continue;
      const row = byId("tracks").appendChild(this.rowFor(this.tracks[position]));
      row.style.top = `${position * ROW_HEIGHT}px`;
      this.rows.set(position, row);
    }
    for (const [src, face] of this.faces) if (!face.isConnected) this.faces.delete(src);
  }

  /** @param {Track} track */
  faceOf(track) {
    const src = address("picture", {
      record: this.item.first + track.frame,
      face: track.face,
      side: 68,
      track: track.track,
    });
    const face = this.faces.get(src) ?? make("img", { alt: "" });
    // Each costs a seek, so they come one at a time, and leave the browser's other connections free.
    this.loading = this.loading.then(() => {
      if (!face.isConnected || face.src) return;
      face.src = src;
      return face.decode().catch(() => {});
    });
    face.onclick = () => act(() => this.listener.chosen(track, track.frame));
    this.faces.set(src, face);
    return face;
  }

  /** @param {Track} track */
  laneOf(track) {
    const { count } = this.item;
    const lane = make(
      "div",
      { className: "lane" },
      ...track.spans.map(([first, last, isVisible]) => {
        const span = make("i", { className: isVisible ? "kept" : "hidden" });
        Object.assign(span.style, {
          left: `${100 * first / count}%`,
          width: `${100 * (last + 1 - first) / count}%`,
        });
        return span;
      }),
    );
    lane.onclick = ({ clientX }) => {
      const { left, width } = lane.getBoundingClientRect();
      const frame = Math.floor((clientX - left) / width * count);
      const [start, end] = [track.spans[0][0], track.spans[track.spans.length - 1][1]];
      act(() => this.listener.chosen(track, Math.min(Math.max(frame, start), end)));
    };
    return lane;
  }

  /** @param {Track} track */
  rowFor(track) {
    const name = make("input", { value: track.person, placeholder: "No name", ariaLabel: "Name" });
    name.onchange = () => act(() => this.listener.named(track, name.value.trim()));
    const buttons = this.listener.actionsFor(track).map(([title, run]) =>
      make("button", { onclick: () => act(run) }, title)
    );
    return make(
      "div",
      { className: track.track === this.selected ? "row selected" : "row" },
      make("div", { className: "who" }, this.faceOf(track), `#${track.track}`, name),
      this.laneOf(track),
      make("div", { className: "actions" }, ...buttons),
    );
  }
}
