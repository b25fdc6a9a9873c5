// Runs on the browser's audio thread, and hands each block of the microphone's samples to the page.

registerProcessor(
  "tap",
  class extends AudioWorkletProcessor {
    process([[samples]]) {
      if (samples) this.port.postMessage(samples);
      return true;
    }
  },
);
