// The controls of the channel, which the Text and Graph views both have.

import { fromTemplate } from "./dom.js";
import { fixed } from "./format.js";

/** Adds them to the form. A button with `data-next` moves the seed of that name on by one. */
export function addLinkControls(form) {
  form.querySelector(".row").append(...fromTemplate("channel-controls").children);
  form.append(fromTemplate("snr-control"));
  for (const button of form.querySelectorAll("[data-next]")) {
    button.addEventListener("click", () => {
      const seed = form.elements[button.dataset.next];
      seed.value = (seed.valueAsNumber + 1) % (Number(seed.max) + 1);
      seed.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
}

export function showSnr(form) {
  const { snr } = form.elements;
  form.querySelector(".level").textContent = snr.ariaValueText = `${fixed(snr.valueAsNumber, 0)} dB`;
}

/** `fades` are mean power gains in dB. In a channel that moves, bursts of different lengths meet different ones. */
export function describeFades(fades, { channel, snr }) {
  const range = (shift) => [...new Set([Math.min, Math.max].map((end) => fixed(end(...fades) + shift)))].join(" to ");
  if (!fades.length) return "Nothing was received.";
  if (["awgn", "offset"].includes(channel)) return `This channel does not fade, so the SNR stays ${range(+snr)} dB.`;
  return `This fade is ${range(0)} dB, so the SNR at the receiver is ${range(+snr)} dB.`;
}
