// One system's card in the Text view.

import { badge, fromTemplate, html, name, svg } from "../dom.js";
import { factItem, sourceOf } from "../facts.js";
import { count, fixed, percent } from "../format.js";
import { marked } from "../marks.js";

export function newCard(system) {
  const card = fromTemplate("system-card");
  const [own, given] = system.split("; ");
  const entries = [...document.querySelectorAll("#glossary [data-system]")];
  const entry = entries.find((each) => own.match(/^[\w-]+/)?.[0] === each.dataset.system);
  card.ariaLabel = system;
  card.querySelector("h2").append(name(own), " ", html("small", {}, given ?? ""));
  card.querySelector(".what").textContent = entry?.textContent ?? "A system of your own.";
  return card;
}

export function showAnswer(card, answer) {
  const { sent, received, confidence, verified } = answer;
  const words = answer.words.flatMap((word) => [marked(word), " "]);
  const loss = html(
    "span",
    { className: "aside" },
    answer.fault ?? "The receiver says that it could not read the line.",
  );
  const figures = [
    `${count(sent.length, "symbol")}, ${fixed(answer.symbols_per_word)} a word`,
    ...(confidence === null || verified !== null ? [] : [`confidence ${percent(confidence)}`]),
  ];
  fill(card, verdicts(answer), answer.lost ? [loss] : words, figures.join(" · "), answer.meaning);
  const reach = [...sent, ...received].flat().reduce((most, part) => Math.max(most, 1.05 * Math.abs(part)), 3);
  card.querySelectorAll("svg").forEach((frame, i) => drawConstellation(frame, [sent, received][i], reach));
}

export function showProblem(card, verdict, cause) {
  fill(card, [badge("bad", verdict)], [html("span", { className: "aside" }, cause)], "");
  for (const frame of card.querySelectorAll("svg")) frame.replaceChildren();
}

function fill(card, badges, words, figures, meaning) {
  card.querySelector(".verdicts").replaceChildren(...badges);
  card.querySelector(".words").replaceChildren(...words);
  card.querySelector(".figures").textContent = figures;
  card.querySelector(".meaning").hidden = !meaning?.facts.length;
  card.querySelector(".meaning p").textContent = meaning ? sourceOf(meaning) : "";
  card.querySelector(".meaning ul").replaceChildren(...(meaning?.facts ?? []).map(factItem));
}

/** The receiver's own check, if it has one, and then what only the page knows: how the line compares. */
function verdicts({ words, exact, lost, verified }) {
  if (lost) return [badge("plain", "Lost")];
  const check = verified === null ? [] : [verified ? badge("good", "Verified") : badge("bad", "Check failed")];
  const missing = words.filter((word) => word.text === null).length;
  const wrong = words.filter((word) => word.text !== word.sent).length - missing;
  const errors = [wrong && `${wrong} wrong`, missing && `${missing} missing`].filter(Boolean).join(", ");
  return [...check, exact ? badge("good", "Exact") : badge("bad", errors || "Spacing differs")];
}

function drawConstellation(frame, points, reach) {
  const dots = points.map(([i, q]) => `M${i / reach} ${-q / reach}h0`).join("");
  frame.replaceChildren(svg("path", { class: "axes", d: "M-1 0H1M0-1V1" }), svg("path", { class: "points", d: dots }));
}
