// The Sound view's receiving half: the microphone or a file, its waterfall, and the lines that were found.

import { badge, html, name } from "../dom.js";
import { clock, count, fixed } from "../format.js";
import { call, pause, Refusal } from "../server.js";
import { Status } from "../status.js";
import { openMicrophone } from "./microphone.js";
import { Waterfall } from "./waterfall.js";

const SEND_EVERY_MS = 250;
const MOST_BEHIND_S = 120; // Sound waits in the browser while the server is busy, but not without end.

export class Listening {
  #about = null;
  #microphone = null;

  constructor(place) {
    this.button = place.querySelector(".listen");
    this.picker = place.querySelector("[type=file]");
    this.list = place.querySelector(".heard");
    this.status = new Status(place.querySelector(".status"));
    this.waterfall = new Waterfall(place.querySelector(".waterfall"));
    this.button.addEventListener("click", () => (this.#microphone ? this.#stop() : this.#run(() => this.#listen())));
    this.picker.addEventListener("change", () => this.#take([...this.picker.files]));
    // The whole view takes a drop, since the browser would leave the page for a file that missed a small target.
    const view = place.closest("section");
    const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
    view.addEventListener("dragover", (event) => holdsFiles(event) && event.preventDefault());
    view.addEventListener("drop", (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      this.#take([...event.dataTransfer.files]);
    });
  }

  setUp(about) {
    if (!this.#about) this.button.disabled = this.picker.disabled = false;
    this.#about = about;
    this.waterfall.setUp(about.waterfall);
  }

  #take(files) {
    this.picker.value = ""; // The same file can then be chosen again.
    if (this.picker.disabled) return this.status.fail("A file can be read only while nothing else is being heard.");
    this.#run(async () => {
      for (const file of files) await this.#read(file);
    });
  }

  /** One source at a time has the waterfall. */
  async #run(job) {
    this.button.disabled = this.picker.disabled = true;
    try {
      await job();
    } catch (error) {
      this.status.fail(error.message);
    }
    this.#stop();
    this.button.disabled = this.picker.disabled = false;
  }

  async #read(file) {
    const most = this.#about.limits.file_bytes;
    if (file.size > most) throw new Refusal(`${file.name}: is over ${most / 1e6} MB; semcom receive reads any size.`);
    this.status.wait(`Reading ${file.name}…`);
    const answer = await call(`sound/file?${new URLSearchParams({ name: file.name })}`, file);
    const verified = answer.lines.filter((line) => line.text !== null).length;
    const found = answer.lines.length
      ? `${count(verified, "line")} verified and ${answer.lines.length - verified} lost.`
      : `no line was found. The search was for ${answer.searched}.`;
    const cut = answer.missing_seconds >= 0.1 ? ` Its last ${fixed(answer.missing_seconds)} s are missing.` : "";
    this.waterfall.showWhole(answer.waterfall, answer.seconds);
    this.#add(answer.lines, file.name);
    this.status.say(`${file.name}, ${fixed(answer.seconds)} s: ${found}${cut}`);
  }

  async #listen() {
    this.status.wait("Opening the microphone…", "The browser may be asking for your permission.");
    const microphone = (this.#microphone = await openMicrophone());
    Object.assign(this.button, { textContent: "Stop listening", disabled: false });
    this.waterfall.startLive();
    this.status.wait("Starting to listen…");
    const { stream } = await call("sound/streams", { rate: microphone.rate });
    let behind = true;
    while (microphone.open || microphone.waitingSeconds) {
      if (microphone.waitingSeconds > MOST_BEHIND_S) throw new Error("The server cannot keep up with the microphone.");
      if (!microphone.waitingSeconds) {
        await pause(SEND_EVERY_MS);
        continue;
      }
      const slow = setTimeout(() => {
        behind = true;
        this.status.wait("Listening. The sound is kept until the server is ready.");
      }, 1000);
      const answer = await call(`sound/streams/${stream}`, microphone.take()).finally(() => clearTimeout(slow));
      if (behind) this.status.say("Listening. A line appears when its last tone has ended.");
      behind = false;
      this.waterfall.append(answer.waterfall);
      this.#add(answer.lines, "microphone");
      await pause(SEND_EVERY_MS);
    }
    this.#add((await call(`sound/streams/${stream}/end`, {})).lines, "microphone");
    this.status.say("The microphone is off.");
  }

  #stop() {
    this.#microphone?.close();
    this.#microphone = null;
    Object.assign(this.button, { textContent: "Listen", disabled: true });
  }

  #add(lines, source) {
    for (const line of lines) this.list.prepend(lineItem(line, source));
  }
}

function lineItem({ text, fault, seconds, snr_db, offset_hz }, source) {
  const figures = [
    `${source}, at ${clock(seconds)}`,
    ...(snr_db === null ? [] : [`SNR ${fixed(snr_db, 0)} dB a tone`]),
    ...(offset_hz === null ? [] : [`${fixed(offset_hz, 0)} Hz off tune`]),
  ];
  const loss = html("span", { className: "aside" }, fault ?? "Tones were heard, but too poorly to be read.");
  return html(
    "li",
    {},
    text === null ? badge("plain", "Lost") : badge("good", "Verified"),
    html("p", { className: "words" }, text === null ? loss : name(text)),
    html("p", { className: "figures" }, figures.join(" · ")),
  );
}
