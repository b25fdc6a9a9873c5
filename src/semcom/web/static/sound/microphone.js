// The microphone as a queue of raw samples.

import { Refusal } from "../server.js";

const MOST_TAKEN = 1 << 19; // Samples in one request, which keeps it within the server's limit.
// What makes speech clearer takes steady tones for noise, and removes them.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const CAUSES = {
  NotAllowedError: "The microphone was not allowed. Allow it in the browser's settings for this page.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another program, or does not work.",
};

export async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Refusal("A browser gives its microphone only to localhost. Run semcom serve on this computer.");
  }
  const context = new AudioContext();
  try {
    await context.audioWorklet.addModule(new URL("tap.js", import.meta.url));
    return new Microphone(context, await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }));
  } catch (error) {
    context.close();
    throw new Refusal(CAUSES[error.name] ?? `The microphone cannot be opened: ${error.message}`);
  }
}

class Microphone {
  #blocks = [];
  #waiting = 0;
  open = true;

  constructor(context, stream) {
    Object.assign(this, { context, stream, rate: context.sampleRate });
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.tap = new AudioWorkletNode(context, "tap", mono);
    this.tap.port.onmessage = ({ data }) => {
      this.#blocks.push(data);
      this.#waiting += data.length;
    };
    this.source = context.createMediaStreamSource(stream);
    this.source.connect(this.tap);
    stream.getTracks()[0].addEventListener("ended", () => this.close()); // It was unplugged.
  }

  get waitingSeconds() {
    return this.#waiting / this.rate;
  }

  /** The oldest samples that are waiting, as 32-bit floats. */
  take() {
    const blocks = this.#blocks.splice(0, MOST_TAKEN / this.#blocks[0].length);
    for (const block of blocks) this.#waiting -= block.length;
    return new Blob(blocks);
  }

  close() {
    if (!this.open) return;
    this.open = false;
    for (const track of this.stream.getTracks()) track.stop();
    this.context.close();
  }
}
