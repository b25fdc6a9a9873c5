// The line under a view's controls, which says what was found, what is being waited for, or what went wrong.

import { html } from "./dom.js";

const EXPLAIN_AFTER_S = 2;
const WHY_SLOW = "The first use of a receiver loads and compiles it, which can take half a minute.";

export class Status {
  #note = html("p", { className: "note", role: "status" });
  #error = html("p", { className: "error", role: "alert" });
  #timer;

  constructor(place) {
    place.append(this.#note, this.#error);
  }

  say(...parts) {
    clearInterval(this.#timer);
    this.#note.classList.remove("waiting");
    this.#note.replaceChildren(...parts);
    this.#error.replaceChildren();
  }

  /** A wait that goes on is explained and counted. The count is not read aloud each second. */
  wait(text, why = WHY_SLOW) {
    const [reason, seconds] = [html("span", {}), html("span", { ariaHidden: "true" })];
    const start = Date.now();
    this.say(text, reason, seconds);
    this.#note.classList.add("waiting");
    this.#timer = setInterval(() => {
      const waited = Math.round((Date.now() - start) / 1000);
      if (waited < EXPLAIN_AFTER_S) return;
      reason.textContent ||= ` ${why}`;
      seconds.textContent = ` (${waited} s)`;
    }, 1000);
  }

  /** With `retry`, a button calls it. */
  fail(message, retry) {
    this.say();
    this.#error.append(html("span", {}, html("strong", {}, "Problem: "), message));
    if (retry) this.#error.append(html("button", { type: "button", onclick: retry }, "Try again"));
  }
}
