// A received word or term with its marks. Each mark is a sign and words as well as a colour.

import { html, name, spoken } from "./dom.js";

const sign = (text, className = "sign") => html("span", { className, ariaHidden: "true" }, text);

/** `text` is what was received, and `sent` what stood in its place. Either is null where there is none. */
export function marked({ text, sent, doubted }) {
  if (text === null) {
    return html("span", { className: "missing", title: "missing" }, spoken("missing: "), "[", name(sent), "]");
  }
  const word = html("span", {}, name(text));
  const notes = [];
  if (text !== sent) {
    word.classList.add("wrong");
    word.prepend(sign("×"));
    notes.push(sent === null ? "wrong, not sent" : `wrong, sent as ${sent}`);
  }
  if (doubted) {
    word.classList.add("doubted");
    word.append(sign("?", "sign raised"));
    notes.push("doubted");
  }
  if (notes.length) word.append(spoken(` (${(word.title = notes.join("; "))})`));
  return word;
}
