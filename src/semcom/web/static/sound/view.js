// The Sound view's sending half: a line as tones, to play or to keep.

import { count, fixed, whole } from "../format.js";
import { call, fetchBytes } from "../server.js";
import { View } from "../view.js";
import { Listening } from "./listening.js";

export class SoundView extends View {
  #listening = new Listening(this.find(".listening"));
  #play = this.find(".play");
  #download = this.find(".download");
  #wav = null; // The path of the WAV file for the present settings, if they are good.
  #speaker = null;

  constructor() {
    super("sound");
    this.#play.addEventListener("click", () => (this.#speaker ? this.#silence() : this.#sound()));
  }

  setUp(about) {
    super.setUp(about);
    const { characters, seconds, file_bytes } = about.limits;
    const minutes = count(seconds / 60, "minute");
    this.find(".line-limits").textContent = `Up to ${whole(characters)} characters, and ${minutes} on the air.`;
    this.find(".file-limits").textContent = `WAV, FLAC, Ogg or MP3, of up to ${file_bytes / 1e6} MB and ${minutes}.`;
    this.#listening.setUp(about);
  }

  async update(settings, superseded) {
    this.#offer(null);
    this.checkLine(settings.line, "line");
    this.status.wait("Coding the line…");
    const { tones, seconds } = await call("sound/line", settings);
    if (superseded()) return;
    this.#offer(`sound/line.wav?${new URLSearchParams(settings)}`);
    this.status.say(`${count(tones, "tone")}, ${fixed(seconds)} s on the air.`);
  }

  #offer(wav) {
    this.#wav = wav;
    this.#play.disabled = !wav && !this.#speaker;
    if (wav) this.#download.href = `api/${wav}`;
    else this.#download.removeAttribute("href");
  }

  async #sound() {
    const speaker = (this.#speaker = new AudioContext()); // A browser allows sound only straight after a click.
    this.#play.textContent = "Stop playing";
    try {
      const buffer = await speaker.decodeAudioData(await fetchBytes(this.#wav));
      if (speaker !== this.#speaker) return;
      const source = new AudioBufferSourceNode(speaker, { buffer });
      source.connect(speaker.destination);
      source.addEventListener("ended", () => speaker === this.#speaker && this.#silence());
      source.start();
    } catch (error) {
      if (speaker !== this.#speaker) return;
      this.#silence();
      this.status.fail(error.message);
    }
  }

  #silence() {
    this.#speaker.close();
    this.#speaker = null;
    this.#play.textContent = "Play";
    this.#offer(this.#wav);
  }
}
