// A row for each person: naming, merging, and taking faces out. The last row has the faces without a group.
import { act, address, edit, get } from "./api.js";
import { byId, complain, make, showView } from "./dom.js";

/** @typedef {{record: number, face: number}} Appearance */

const FACES_AT_ONCE = 24;
const ROWS_AT_ONCE = 200;

/**
 * Adds some elements, and a button for the next ones.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} values
 * @param {number} atOnce
 * @param {(value: T) => HTMLElement} elementOf
 */
function addSome(parent, values, atOnce, elementOf) {
  parent.append(...values.slice(0, atOnce).map(elementOf));
  if (values.length <= atOnce) return;
  const more = parent.appendChild(make("button", {}, `${values.length - atOnce} more`));
  more.onclick = () => {
    more.remove();
    addSome(parent, values.slice(atOnce), atOnce * 4, elementOf);
  };
}

export class People {
  /** @param {(record: number) => unknown} open */
  constructor(open) {
    this.open = open;
  }

  async show() {
    /** @type {{name: string, count: number}[]} */
    const people = await get("people");
    byId("people-help").textContent = people.some(({ name }) => name)
      ? "Type a name and press Enter. Giving a group another's name merges the two."
      : "Type a name below a face, or let facemill cluster group the faces first.";
    byId("names").replaceChildren(
      ...people.slice(0, 2000).filter(({ name }) => name).map(({ name }) => make("option", { value: name })),
    );
    const scrolled = byId("people-view").scrollTop;
    const rows = Math.max(ROWS_AT_ONCE, byId("people").childElementCount);
    byId("people").replaceChildren();
    const groups = people.filter(({ name }) => name);
    addSome(byId("people"), groups, rows, ({ name, count }) => this.row(name, count));
    byId("strangers").replaceChildren(...people.slice(groups.length).map(({ count }) => this.row("", count)));
    showView("people");
    byId("people-view").scrollTop = scrolled;
  }

  /**
   * @param {string} name
   * @param {number} count
   */
  row(name, count) {
    const input = make("input", { value: name });
    input.setAttribute("list", "names");
    input.onchange = () =>
      act(async () => {
        if (input.value.trim()) await edit({ do: "rename", from: name, person: input.value.trim() });
        await this.show();
      });
    const faces = make("div", { className: "faces" });
    const counter = make("span", { className: "faint" }, `faces: ${count}`);
    const watcher = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      get("faces", { person: name }).then(
        (/** @type {Appearance[]} */ all) =>
          addSome(
            faces,
            all,
            FACES_AT_ONCE,
            (one) =>
              name ? this.member(one, () => counter.textContent = `faces: ${--count}`) : this.stranger(one),
          ),
        (error) => complain(error.message),
      );
    });
    watcher.observe(faces);
    return make("div", { className: "person" }, make("label", {}, name ? input : "No group", counter), faces);
  }

  /** @param {Appearance} appearance */
  portrait(appearance) {
    const src = address("picture", { ...appearance, side: 176 });
    return make("img", {
      loading: "lazy",
      alt: "",
      src,
      onclick: () => act(() => this.open(appearance.record)),
    });
  }

  /** @param {Appearance} appearance */
  stranger(appearance) {
    const input = make("input", { placeholder: "Name", ariaLabel: "Name" });
    input.setAttribute("list", "names");
    input.onchange = () =>
      act(async () => {
        if (input.value.trim()) {
          await edit({ do: "name", person: input.value.trim(), whole: true, ...appearance });
        }
        await this.show();
      });
    return make("div", { className: "face" }, this.portrait(appearance), input);
  }

  /**
   * @param {Appearance} appearance
   * @param {() => void} takenOut
   */
  member(appearance, takenOut) {
    const button = make("button", { title: "Take out of this group" }, "×");
    const element = make("div", { className: "face" }, this.portrait(appearance), button);
    button.onclick = () =>
      act(async () => {
        await edit({ do: "name", person: "", whole: true, ...appearance });
        takenOut();
        element.remove();
      });
    return element;
  }
}
