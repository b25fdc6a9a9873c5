// Axes. A scale has `ticks`, and `share(value)` says how far along the axis a value lies, from 0 to 1.

/** About `wanted` ticks at round numbers. With `widen`, the axis starts and ends at one. */
export function linearScale(values, wanted, widen) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (low === high) return { ticks: [low], share: () => 0.5 };
  const rough = (high - low) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const factors = !widen && power === 1 ? [1, 2, 3, 5, 6, 10] : [1, 2, 5, 10]; // Sweeps often go in steps of 3 dB.
  const step = power * factors.find((factor) => factor * power >= rough * 0.999);
  if (widen) [low, high] = [Math.floor(low / step + 1e-9) * step, Math.ceil(high / step - 1e-9) * step];
  const ticks = [];
  for (let n = Math.ceil(low / step - 1e-9); n * step <= high + 1e-9; n++)
    ticks.push(Number((n * step).toPrecision(6)));
  return { ticks, share: (value) => (value - low) / (high - low) };
}

/** Whole decades around `values`, which are above 0. Anything lower lies on the axis's end. */
export function logScale(values) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return { ticks, share: (value) => Math.min(1, (Math.log10(Math.max(value, ticks[0])) - low) / (high - low)) };
}
