// What the viewer does for a clip: playing, its tracks, its doubtful moments, and how much of it has been seen.
import { act, edit, get } from "./api.js";
import { ask, byId, hint, inputById, timeCode } from "./dom.js";
import { Player } from "./player.js";
import { TrackRows } from "./tracks.js";

/**
 * @typedef {import("./api.js").Track} Track
 * @typedef {import("./api.js").Timeline} Timeline
 */

/** In seconds of watching. A player that skips no more than this has still shown that stretch. */
const LONGEST_SKIP = 0.25;

/** @type {Map<number, Uint8Array>} for each clip's first record, which of its frames have been on the screen */
const seenFrames = new Map();

export class Clip {
  /** The number of the track that waits to be joined to another, or -1. */
  joining = -1;
  /** The frame that the player presented before this one. */
  presentedBefore = 0;
  stripDrawnAt = 0;

  /**
   * @param {import("./viewer.js").Viewer} viewer
   * @param {import("./api.js").Item} item
   * @param {Timeline} timeline
   */
  constructor(viewer, item, timeline) {
    this.viewer = viewer;
    this.item = item;
    this.timeline = timeline;
    this.seen = seenFrames.get(item.first) ?? Uint8Array.from(timeline.approved, Number);
    seenFrames.set(item.first, this.seen);
    this.player = new Player(item.first, timeline.times, {
      presented: (frame, photo) => this.present(frame, photo),
      ended: () => act(() => this.finish()),
      lostPlace: () => act(() => this.whilePaused(() => {})),
    });
    this.rows = new TrackRows(item, {
      chosen: (track, frame) => this.choose(track, frame),
      named: (track, person) => this.changeTrack({ do: "name", person }, track),
      actionsFor: (track) => [
        [track.spans.every(([, , isVisible]) => isVisible) ? "Hide" : "Keep", () => this.keep(track)],
        ["Split", () => this.split(track)],
        ["Join", () => this.askWhatToJoin(track)],
        ["Delete", () => this.changeTrack({ do: "remove" }, track)],
      ],
    });
    this.rows.show(timeline.tracks);

    const slider = inputById("frame");
    slider.max = String(item.count - 1);
    slider.oninput = () => act(() => this.goTo(slider.valueAsNumber));
    slider.onpointerup = () => slider.blur();
    byId("speed").onchange = () => {
      byId("speed").blur();
      act(() => this.whilePaused(() => {}));
    };
  }

  get frame() {
    return this.player.isPlaying ? this.player.frame : (this.viewer.photo?.index ?? 0) - this.item.first;
  }

  get speed() {
    return Number(inputById("speed").value);
  }

  /** Call it after each edit. */
  async reload() {
    this.timeline = await get("timeline", { item: this.item.shown.item });
    this.rows.show(this.timeline.tracks);
  }

  async play() {
    const frame = this.frame + 1 < this.item.count ? this.frame : 0;
    this.presentedBefore = frame;
    hint("");
    await this.player.play(frame, this.speed, this.viewer.redacted);
  }

  /** The server's picture then takes the video's place, so a pause shows exactly the frame of its boxes. */
  async pause() {
    if (!this.player.isPlaying) return;
    this.player.pause();
    await this.viewer.show(this.item.first + this.player.frame);
  }

  toggle() {
    return this.player.isPlaying ? this.pause() : this.play();
  }

  /** @param {() => unknown} change */
  async whilePaused(change) {
    const wasPlaying = this.player.isPlaying;
    await this.pause();
    await change();
    if (wasPlaying) await this.play();
  }

  /** @param {number} steps through the list of speeds */
  changeSpeed(steps) {
    const list = /** @type {HTMLSelectElement} */ (byId("speed"));
    return this.whilePaused(() =>
      list.selectedIndex = Math.min(Math.max(list.selectedIndex + steps, 0), list.length - 1)
    );
  }

  async finish() {
    if (!this.player.isPlaying) return;
    const { times } = this.timeline;
    const last = this.item.count - 1;
    const isAtEnd = times[last] - times[this.player.frame] <= LONGEST_SKIP * this.speed;
    if (isAtEnd) this.seen.fill(1, this.player.frame);
    if (isAtEnd) this.player.frame = last;
    await this.pause();
    if (!isAtEnd) throw new Error("The clip cannot be played beyond this frame.");
  }

  /**
   * @param {number} frame
   * @param {import("./api.js").Photo | undefined} photo
   */
  present(frame, photo) {
    const { times } = this.timeline;
    const isSteady = times[frame] - times[this.presentedBefore] <= LONGEST_SKIP * this.speed;
    if (photo) this.seen.fill(1, isSteady ? this.presentedBefore : frame, frame + 1);
    this.presentedBefore = frame;
    this.viewer.showPlaying(photo);
    if (photo && this.rows.selected < 0 && !this.rows.scroller.matches(":hover, :focus-within")) {
      this.rows.reveal(Math.min(...photo.faces.map((face) => face.track ?? Infinity)));
    }
    this.showPlace(frame);
  }

  /** @param {number} frame one whose own picture is on the screen */
  noteStill(frame) {
    this.player.hide();
    this.seen[frame] = 1;
    this.stripDrawnAt = 0;
    this.showPlace(frame);
  }

  /** @param {number} frame */
  showPlace(frame) {
    byId("time-code").textContent = `${
      timeCode(this.timeline.times[frame])
    } · frame ${this.viewer.photo?.frame}`;
    if (!byId("frame").matches(":active")) inputById("frame").value = String(frame);
    byId("tracks").style.setProperty("--playhead", `${100 * (frame + 0.5) / this.item.count}%`);
    if (Date.now() - this.stripDrawnAt > 250) this.drawStrip();
  }

  /** Below the slider, it shows what has been seen, and where the doubtful moments are. */
  drawStrip() {
    this.stripDrawnAt = Date.now();
    const canvas = /** @type {HTMLCanvasElement} */ (byId("progress-strip"));
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const scale = (canvas.width = canvas.clientWidth) / this.item.count;
    canvas.height = 2;
    pen.fillStyle = "#a3aab6";
    for (let start = 0; (start = this.seen.indexOf(1, start)) >= 0;) {
      const end = (this.seen.indexOf(0, start) + this.item.count + 1) % (this.item.count + 1);
      pen.fillRect(start * scale, 0, Math.max((end - start) * scale, 1), 1);
      start = end;
    }
    pen.fillStyle = "#fbbf24";
    for (const { frame } of this.timeline.doubts) pen.fillRect(Math.floor(frame * scale), 1, 2, 1);
    const { unseen, all } = this.seconds();
    byId("seen").textContent = `${Math.floor(100 * (1 - unseen / all))}% seen`;
  }

  /** A frame lasts until the next, and the last as long as the one before it. */
  seconds() {
    const { times } = this.timeline;
    const total = { unseen: 0, all: 0 };
    for (let frame = 0; frame < times.length; ++frame) {
      const start = Math.min(frame, times.length - 2);
      const length = times[start + 1] - times[start] || 0.04;
      total.all += length;
      if (!this.seen[frame]) total.unseen += length;
    }
    return total;
  }

  /**
   * Says whether the clip has such a frame.
   * @param {number} frame
   */
  async goTo(frame) {
    if (frame < 0 || frame >= this.item.count) return false;
    if (frame === this.frame && !this.player.isPlaying) return true;
    this.player.pause();
    hint("");
    await this.viewer.show(this.item.first + frame);
    return true;
  }

  /** @param {number} seconds */
  skip(seconds) {
    const frame = this.player.frameAt(this.timeline.times[this.frame] + seconds);
    return this.whilePaused(() => this.goTo(frame));
  }

  /** @param {boolean} forwards */
  async goToDoubt(forwards) {
    const { doubts } = this.timeline;
    const now = this.frame;
    const found = forwards
      ? doubts.find(({ frame }) => frame > now)
      : doubts.filter(({ frame }) => frame < now).pop();
    if (!found) return hint(`There is no ${forwards ? "later" : "earlier"} doubtful moment.`);
    this.rows.select(found.track);
    await this.goTo(found.frame);
    const here = doubts.filter(({ frame }) => frame === found.frame);
    const tracksWith = (/** @type {string} */ reason) =>
      here.filter(({ why, track }) => why === reason && track >= 0).map(({ track }) => `#${track}`);
    hint(
      [...new Set(here.map(({ why }) => why))].map((why) => `${why}: ${tracksWith(why).join(", ")}`).join(
        "\n",
      ),
    );
  }

  /**
   * @param {Track} track
   * @param {number} frame
   */
  async choose(track, frame) {
    const waiting = this.timeline.tracks.find((it) => it.track === this.joining && it !== track);
    this.joining = -1;
    this.rows.select(track.track);
    hint("");
    if (waiting) return this.changeTrack({ do: "join", other: track.track }, waiting);
    await this.goTo(frame);
    this.viewer.selectTrack();
  }

  selectedTrack() {
    const track = this.timeline.tracks.find((it) => it.track === this.rows.selected);
    if (!track) throw new Error("Select a track first: click its row or its box, or press N.");
    return track;
  }

  /**
   * @param {object} change
   * @param {Track} track
   */
  async changeTrack(change, track) {
    await this.pause();
    return this.viewer.change({ ...change, track: track.track, whole: true });
  }

  /** @param {Track} track */
  keep(track) {
    return this.changeTrack(
      { do: "keep", visible: !track.spans.every(([, , isVisible]) => isVisible) },
      track,
    );
  }

  /** @param {Track} track */
  async split(track) {
    this.rows.select((await this.changeTrack({ do: "split" }, track)).track);
    this.viewer.selectTrack();
  }

  /** @param {Track} track */
  askWhatToJoin(track) {
    this.joining = track.track;
    hint(`Click the row of the track that #${track.track} is a part of.`);
  }

  /** Says whether it has been approved. */
  async approve() {
    const { unseen, all } = this.seconds();
    const warning = `${unseen.toFixed(unseen < 1 ? 2 : 1)} s of this clip's ${all.toFixed(1)} s (${
      Math.ceil(100 * unseen / all)
    }%) were never shown.`;
    const answer = unseen === 0
      ? 1
      : await ask(warning, ["Go to the first of them", "Approve anyway", "Cancel"]);
    if (answer === 0) await this.goTo(this.seen.indexOf(0));
    if (answer === 1) await edit({ do: "approve", record: this.item.first, whole: true });
    return answer === 1;
  }
}
