// What a receiver infers from a message: facts where the graph has relations, and otherwise terms.

import { html, name } from "./dom.js";
import { percent } from "./format.js";

/** `names` are a term alone, or a subject, a relation and an object. */
const factParts = (names) => names.flatMap((text, i) => [i ? " " : "", name(text, i === 1 ? "relation" : "")]);

export function factItem({ names, known, chance, why }) {
  const reasons = why.flatMap((fact, i) => [i ? "; " : "since ", ...factParts(fact)]);
  return html(
    "li",
    {},
    html("span", { className: "fact" }, ...factParts(names)),
    " ",
    html("span", { className: "chance" }, known ? "known" : percent(chance)),
    " ",
    html("small", { className: "why" }, ...reasons),
  );
}

export const sourceOf = ({ terms }) =>
  terms.length ? `Inferred from ${terms.join(", ")}:` : "The receiver trusts no term, so it infers nothing.";
