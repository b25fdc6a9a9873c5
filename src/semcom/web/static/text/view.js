// The Text view: one sentence through every system, over the same fade.

import { addLinkControls, describeFades, showSnr } from "../link.js";
import { call, Outage } from "../server.js";
import { View } from "../view.js";
import { newCard, showAnswer, showProblem } from "./card.js";

export class TextView extends View {
  #cards = new Map();

  constructor() {
    super("text");
    addLinkControls(this.form);
  }

  setUp(about) {
    super.setUp(about);
    this.#cards = new Map(about.systems.map((system) => [system, this.#cards.get(system) ?? newCard(system)]));
    this.find(".systems").replaceChildren(...this.#cards.values());
  }

  changed() {
    showSnr(this.form);
  }

  async update(settings, superseded) {
    this.checkLine(settings.sentence, "sentence");
    const fades = [];
    for (const [system, card] of this.#cards) {
      this.status.wait(`Sending through ${system}…`);
      // One system's failure leaves the others to be shown.
      const answer = await call("text", { ...settings, system }).catch((error) => {
        if (error instanceof Outage) throw error;
        return { failed: error.message };
      });
      if (superseded()) return;
      if (answer.words) {
        showAnswer(card, answer);
        fades.push(answer.fade_db);
      } else {
        showProblem(card, answer.refused ? "Not sent" : "Failed", answer.refused ?? answer.failed);
      }
      this.settle(card);
    }
    this.status.say(describeFades(fades, settings));
  }
}
