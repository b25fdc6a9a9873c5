// The values of the chart as a table.

import { html, name } from "../dom.js";

/** Every x at which some curve has a point, in order. */
export const places = (curves) =>
  [...new Set(curves.flatMap(({ points }) => points.map(({ x }) => x)))].sort((a, b) => a - b);

/** Three decimals, or two digits of a number that these would hide. */
const digits = (number) => (number > 0 && number < 0.01 ? number.toPrecision(2) : number.toFixed(3));

export function estimate({ value, low, high }) {
  const interval = html("small", {}, `${digits(low)} to ${digits(high)}`);
  return html("span", { className: "estimate" }, html("b", {}, digits(value)), " ", interval);
}

export function drawTable(table, curves, caption) {
  const heading = (scope, text) => html("th", { scope }, text);
  const rows = places(curves).map((at) => {
    const cells = curves.map(({ points }) => html("td", {}, ...points.filter(({ x }) => x === at).map(estimate)));
    return html("tr", {}, heading("row", String(at).replace("-", "−")), ...cells);
  });
  table.replaceChildren(
    html("caption", {}, caption),
    html("thead", {}, html("tr", {}, heading("col", "dB"), ...curves.map((curve) => heading("col", name(curve.name))))),
    html("tbody", {}, ...rows),
  );
}
