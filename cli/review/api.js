// Talking to the server, which holds the records and makes every change.
import { byId, complain } from "./dom.js";

/**
 * @typedef {{box: number[], score: number?, keep: boolean?, spared: boolean, person: string?, track: number?}} Face
 * @typedef {object} Photo one record
 * @property {number} index
 * @property {number} item
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number?} frame
 * @property {string?} error
 * @property {string} review
 * @property {string[]} reasons
 * @property {Face[]} faces
 * @property {{box: number[], reason: string, visible: boolean}[]} dropped
 * @typedef {{first: number, count: number, isClip: boolean, approved: boolean, shown: Photo}} Item a photo, or a clip
 * @typedef {object} Track
 * @property {number} track its number
 * @property {string} person
 * @property {[number, number, boolean][]} spans the first frame, the last, and whether it stays visible
 * @property {number} frame the one that shows it best
 * @property {number} face its place in that frame
 * @typedef {object} Timeline of a clip. Here a frame is a record's place in the clip
 * @property {number[]} times in seconds
 * @property {string} approved a 1 or a 0 for each frame
 * @property {Track[]} tracks
 * @property {{frame: number, track: number, why: string}[]} doubts in order
 * @typedef {{file: string, items: number, approved: number, failed: number, revision: number}} State
 * @typedef {Record<string, string | number>} Query
 */

let revision = 0;
let queue = Promise.resolve();
let waiting = 0;

/**
 * @param {string} name
 * @param {Query} query
 */
export const address = (name, query) =>
  `${name}?${new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)]))}`;

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("facemill does not answer, so nothing more can be saved.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} name
 * @param {Query} query
 */
export const get = async (name, query = {}) => (await request(address(name, query))).json();

/** @param {State} state */
export function noteState(state) {
  revision = state.revision;
  byId("file").textContent = state.file;
  document.title = `${state.file}: facemill review`;
  Object.assign(byId("progress"), { max: Math.max(state.items - state.failed, 1), value: state.approved });
  const failed = state.failed ? `, ${state.failed.toLocaleString()} failed` : "";
  byId("count").textContent =
    `${state.approved.toLocaleString()} of ${state.items.toLocaleString()} approved${failed}`;
}

/**
 * Resolves once the change is on the disk.
 * @param {object} change
 * @returns {Promise<{track: number, record: number}>}
 */
export async function edit(change) {
  const answer =
    await (await request("edit", { method: "POST", body: JSON.stringify({ ...change, revision }) })).json();
  noteState(answer.state);
  return answer;
}

/**
 * Runs what the user asked for after all that they asked for before, so that fast keys act on the right photo.
 * @param {() => unknown} action
 */
export function act(action) {
  document.body.setAttribute("aria-busy", String(++waiting > 0));
  queue = queue.then(async () => {
    try {
      complain("");
      await action();
    } catch (error) {
      complain(error instanceof Error ? error.message : String(error));
    }
    document.body.setAttribute("aria-busy", String(--waiting > 0));
  });
}

export const isBusy = () => waiting > 0;
