// A message's terms from top to bottom, with what joins each to the next.

import { html, spoken } from "../dom.js";
import { marked } from "../marks.js";

const BACKWARD = "^"; // Before a relation, it says that the later term is the subject.

export function drawChain(place, { terms, steps }) {
  const parts = terms.flatMap((term, i) => [
    html("p", { className: "term" }, marked(term)),
    ...(steps[i] ? [step(steps[i])] : []),
  ]);
  place.replaceChildren(place.querySelector("h2"), ...parts);
}

/** A line is drawn only for what the graph has. `linked` is null if the system has not kept its graph. */
function step({ linked, relation }) {
  const note = linked ? spoken(" (in the graph)") : html("span", {}, linked === null ? "then" : "not in the graph");
  const label = relation ? [html("span", { className: "relation" }, marked(withArrows(relation)))] : [];
  return html("p", { className: linked ? "step linked" : "step" }, ...label, note);
}

function withArrows({ text, sent, doubted }) {
  const arrowed = (name) => (name.startsWith(BACKWARD) ? `${name.slice(1)} ↑` : `${name} ↓`);
  return { text: arrowed(text), sent: arrowed(sent), doubted };
}
