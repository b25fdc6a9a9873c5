// Numbers as the page writes them.

export const whole = (number) => number.toLocaleString("en");

/** With a true minus sign, and never as "-0.0". */
export const fixed = (number, digits = 1) => (Number(number.toFixed(digits)) + 0).toFixed(digits).replace("-", "−");

export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** A chance is never rounded to a certainty. */
export function percent(share) {
  if (share < 0.01) return "<1%";
  return share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`;
}
