// The Graph view: a message of terms, its correction by the rule, and what it implies.

import { html } from "../dom.js";
import { factItem, sourceOf } from "../facts.js";
import { count, whole } from "../format.js";
import { addLinkControls, describeFades, showSnr } from "../link.js";
import { call } from "../server.js";
import { View } from "../view.js";
import { drawChain } from "./chain.js";

export class GraphView extends View {
  #searched = null;

  constructor() {
    super("graph");
    addLinkControls(this.form);
  }

  setUp(about) {
    super.setUp(about);
    this.form.elements.term.defaultValue = about.graph.first;
    this.#searched = null;
  }

  changed() {
    showSnr(this.form);
  }

  async update(settings, superseded) {
    this.status.wait("Sending the message…");
    if (settings.term) this.checkLine(settings.term, "term");
    await this.#suggest(settings.term);
    this.checkLine(settings.term, "term");
    const answer = await call("graph", settings);
    if (superseded()) return;
    for (const stage of ["sent", "arrived", "decoded"]) drawChain(this.find(`.chain.${stage}`), answer[stage]);
    this.find(".inferred p").textContent = sourceOf(answer.meaning);
    this.find(".inferred ul").replaceChildren(...answer.meaning.facts.map(factItem));
    this.find(".summary").textContent = summary(answer);
    this.settle(this.find(".answer"));
    this.status.say(describeFades([answer.fade_db], settings));
  }

  /** The server searches all the names, of which a graph may have millions. */
  async #suggest(typed) {
    if (typed === this.#searched) return;
    const found = await call(`terms?${new URLSearchParams({ typed })}`);
    const cut = found.names.length < found.count ? `; ${found.names.length} are listed` : "";
    this.#searched = typed;
    this.find("datalist").replaceChildren(...found.names.map((value) => html("option", { value })));
    this.find(".matches").textContent = `${whole(found.count)} of ${count(this.about.graph.terms, "name")}${cut}`;
  }
}

function summary({ sent, arrived, decoded, symbols }) {
  const wrong = ({ terms }) => terms.filter((term) => term.text !== term.sent).length;
  return (
    `${count(sent.terms.length, "term")} in ${count(symbols, "symbol")}: ` +
    `${wrong(arrived)} wrong bit by bit, and ${wrong(decoded)} wrong after correction.`
  );
}
