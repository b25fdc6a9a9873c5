// The Results view: the choice of a study, its data and channel, a score and systems.

import { html, name } from "../dom.js";
import { fixed } from "../format.js";
import { View } from "../view.js";
import { Chart } from "./chart.js";
import { swatch } from "./styles.js";
import { drawTable } from "./table.js";

const SHARES_OF_SUCCESS = /^(bleu\d|exact|similarity|delivered)$/;

export class ResultsView extends View {
  #chart = new Chart(this.find(".chart"), this.find(".readout"));

  constructor() {
    super("results");
  }

  setUp(about) {
    super.setUp(about);
    offer(
      this.form.elements.study,
      about.results.studies.map(({ key, title }) => [key, title]),
    );
  }

  /** A study decides which conditions there are, and a condition which scores and systems. */
  changed(field) {
    if (!this.about) return;
    const { condition, score } = this.form.elements;
    if (field === "study")
      offer(
        condition,
        this.#study.conditions.map((each) => [each.name, each.name]),
      );
    if (field !== "study" && field !== "condition") return;
    const scores = new Set(this.#curves.flatMap((curve) => Object.keys(curve.scores)));
    const kept = field === "condition" && scores.has(score.value) ? score.value : this.#study.score;
    offer(
      score,
      [...scores].map((key) => [key, this.about.results.scores[key]]),
      kept,
    );
    this.#offerSystems(field === "condition");
  }

  async update({ score, scale }) {
    const chosen = new FormData(this.form).getAll("system");
    const logarithmic = scale === "log" || (scale === "usual" && score === "ter");
    const turned = logarithmic && SHARES_OF_SUCCESS.test(score);
    const label = (turned ? "1 − " : "") + this.about.results.scores[score];
    const curves = this.#curves
      .filter((curve) => chosen.includes(curve.name) && curve.scores[score])
      .map((curve) => ({
        name: curve.name,
        style: this.about.results.styles[curve.name],
        points: curve.scores[score]
          .map(([x, value, low, high]) =>
            turned ? { x, value: 1 - value, low: 1 - high, high: 1 - low } : { x, value, low, high },
          )
          .sort((a, b) => a.x - b.x),
      }));
    const meaning = document.querySelector(`#glossary [data-score~="${CSS.escape(score)}"]`)?.textContent ?? "";
    const zeros = logarithmic && curves.some((curve) => curve.points.some((point) => point.value <= 0));
    this.#chart.show({ curves, logarithmic, xLabel: this.#study.axis, yLabel: label });
    drawTable(this.find("table"), curves, `${label}, with 95% intervals. Rows: ${this.#study.axis}`);
    this.find(".chart-title").textContent = label;
    this.find(".score-meaning").textContent = meaning;
    this.find(".source").textContent = `Drawn from ${this.#study.files.join(" and ")}.`;
    this.settle(this.find(".answer"));
    this.status.say(
      curves.length ? this.#study.about : "Tick a system to draw it.",
      zeros ? " A logarithmic axis has no place for 0, so those points are only in the table." : "",
    );
  }

  get #study() {
    return this.about.results.studies.find((study) => study.key === this.form.elements.study.value);
  }

  get #curves() {
    return this.#study.conditions.find((each) => each.name === this.form.elements.condition.value).curves;
  }

  /** With `keep`, systems that were already on offer keep their ticks. */
  #offerSystems(keep) {
    const list = this.find(".choices");
    const earlier = new Map(keep ? [...list.querySelectorAll("input")].map((box) => [box.value, box.checked]) : []);
    const choices = this.#curves.map((curve) => {
      const checked = earlier.get(curve.name) ?? curve.first;
      const rate = curve.symbols_per_word ? `${fixed(curve.symbols_per_word)} symbols a word` : "";
      return html(
        "label",
        {},
        html("input", { type: "checkbox", name: "system", value: curve.name, checked }),
        swatch(this.about.results.styles[curve.name]),
        html("span", {}, name(curve.name), " ", html("small", {}, rate)),
      );
    });
    list.replaceChildren(...choices);
  }
}

function offer(select, choices, selected) {
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value, false, value === selected)));
}
