// Plays a clip, from its own file or through the server's proxy, and tells which frame is on the screen.
import { address, get } from "./api.js";
import { byId } from "./dom.js";

/**
 * @typedef {import("./api.js").Photo} Photo
 * @typedef {object} Listener
 * @property {(frame: number, photo: Photo | undefined) => void} presented the photo is missing if it is late
 * @property {() => void} ended
 * @property {() => void} lostPlace
 */

const BLOCK = 100;
const BLOCKS_AHEAD = 3;
/** In seconds. It absorbs the rounding of time stamps. */
const SLACK = 0.002;

export class Player {
  video = /** @type {HTMLVideoElement} */ (byId("film"));
  isPlaying = false;
  /** The frame that was presented last. */
  frame = 0;
  /** @type {Map<number, Photo[]>} the records round that frame, by block */
  blocks = new Map();
  /** @type {{isPlayable: boolean, startTime: number}?} */
  source = null;
  callback = 0;

  /**
   * @param {number} first the clip's first record
   * @param {number[]} times
   * @param {Listener} listener
   */
  constructor(first, times, listener) {
    this.first = first;
    this.times = times;
    this.listener = listener;
  }

  /** @param {number} time */
  frameAt(time) {
    let [low, high] = [0, this.times.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.times[middle] <= time + SLACK) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** @param {number} frame */
  loadAround(frame) {
    const current = Math.floor(frame / BLOCK);
    for (const old of this.blocks.keys()) if (old < current) this.blocks.delete(old);
    const loads = [];
    for (let block = current; block <= current + BLOCKS_AHEAD && block * BLOCK < this.times.length; ++block) {
      if (this.blocks.has(block)) continue;
      /** @type {Photo[]} */
      const photos = [];
      this.blocks.set(block, photos);
      loads.push(
        get("records", { first: this.first + block * BLOCK, count: BLOCK }).then((all) =>
          photos.push(...all)
        ),
      );
    }
    return Promise.all(loads);
  }

  /**
   * @param {number} frame
   * @param {number} speed
   * @param {boolean} redacted
   */
  async play(frame, speed, redacted) {
    const { video, times } = this;
    const source = this.source ??= await get("player", { record: this.first });
    this.blocks.clear();
    await this.loadAround(frame);
    const isDirect = source.isPlayable && !redacted;
    const own = address("clip", { record: this.first });
    if (!isDirect) {
      video.src = address("proxy", { record: this.first + frame, speed, ...redacted && { redacted: 1 } });
    } else if (video.getAttribute("src") !== own) video.src = own;
    // A seek to a frame's very start may land on the one before.
    if (isDirect) {
      video.currentTime = source.startTime + (times[frame] + (times[frame + 1] ?? times[frame])) / 2;
    }
    video.playbackRate = video.defaultPlaybackRate = speed;
    video.hidden = false;
    this.frame = frame;
    // When a stream runs dry, Chromium may jump back to its start.
    video.onseeking = isDirect ? null : () => {
      video.cancelVideoFrameCallback(this.callback);
      this.listener.lostPlace();
    };
    this.follow(isDirect ? -source.startTime : times[frame]);

    // A browser that lacks the codec may play the sound alone, without an error.
    this.isPlaying = await video.play().then(() => video.videoWidth > 0, () => false);
    if (this.isPlaying) return;
    this.pause();
    if (!isDirect) {
      throw new Error("This browser cannot play the clip. Its frames can still be stepped through.");
    }
    source.isPlayable = false;
    await this.play(frame, speed, redacted);
  }

  /** @param {number} offset from the video's time to the clip's */
  follow(offset) {
    const { video, frame: start } = this;
    /** @type {VideoFrameRequestCallback} */
    const present = (_, { mediaTime }) => {
      this.callback = video.requestVideoFrameCallback(present);
      const frame = this.frameAt(mediaTime + offset);
      // The frame from before the seek may still come.
      if (video.seeking || frame < start) return;
      this.frame = frame;
      this.loadAround(frame).catch(() => this.listener.ended());
      this.listener.presented(frame, this.blocks.get(Math.floor(frame / BLOCK))?.[frame % BLOCK]);
    };
    this.callback = video.requestVideoFrameCallback(present);
    video.onended = video.onerror = () => this.isPlaying && this.listener.ended();
  }

  /** The last frame stays on the screen until `hide`. */
  pause() {
    this.isPlaying = false;
    this.video.cancelVideoFrameCallback(this.callback);
    this.video.pause();
  }

  /** Ends a proxy, which would go on being encoded. */
  hide() {
    this.video.hidden = true;
    if (this.video.getAttribute("src")?.startsWith("proxy")) this.close();
  }

  close() {
    this.pause();
    this.video.hidden = true;
    this.video.removeAttribute("src");
    this.video.load();
  }
}
