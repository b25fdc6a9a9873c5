// What all views share: a form whose settings are the view's whole state, and an answer that follows them.

import { whole } from "./format.js";
import { Refusal } from "./server.js";
import { Status } from "./status.js";

export class View {
  #running = false;
  #superseded = false;

  constructor(id) {
    this.id = id;
    this.section = document.getElementById(`${id}-view`);
    this.form = this.find("form");
    this.status = new Status(this.find(".status"));
    this.form.addEventListener("submit", (event) => event.preventDefault());
  }

  find(selector) {
    return this.section.querySelector(selector);
  }

  /** Takes what a run of the server says of itself. */
  setUp(about) {
    this.about = about;
  }

  /** Called when the field of this name has been set, before the answer is asked for. */
  changed(name) {}

  /** Asks for the answer to `settings` and shows it, unless `superseded()` has become true. */
  async update(settings, superseded) {}

  /** One request at a time, and only ever for the latest settings, however fast a slider moves. */
  async refresh() {
    this.#superseded = true;
    for (const answer of this.#answers) answer.ariaBusy = "true";
    if (this.#running) return;
    this.#running = true;
    while (this.#superseded) {
      this.#superseded = false;
      try {
        await this.update(Object.fromEntries(new FormData(this.form)), () => this.#superseded);
      } catch (error) {
        if (!this.#superseded) this.#fail(error);
      }
    }
    this.#running = false;
  }

  /** Marks an answer as that of the present settings. */
  settle(answer) {
    answer.ariaBusy = "false";
    answer.classList.remove("stale");
  }

  /** Refuses a line that is empty or too long, of which nothing is ever cut off. */
  checkLine(line, noun) {
    const [length, most] = [[...line].length, this.about.limits.characters];
    if (!line.trim()) throw new Refusal(`Type a ${noun}.`);
    if (length <= most) return;
    throw new Refusal(
      `The ${noun} has ${whole(length)} characters, and the page takes ${whole(most)}. Nothing was sent.`,
    );
  }

  get #answers() {
    return this.section.querySelectorAll(".answer");
  }

  /** The earlier answer stays in view, marked as out of date. */
  #fail(error) {
    for (const answer of this.#answers) {
      if (answer.ariaBusy === "true") answer.classList.add("stale");
      answer.ariaBusy = "false";
    }
    this.status.fail(error.message, error instanceof Refusal ? null : () => this.refresh());
  }
}
