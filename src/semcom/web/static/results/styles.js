// How a curve looks. A style is the number of a colour and that of a pattern, which the server gives each name.

import { svg } from "../dom.js";

// The two lengths share no factor, so thirty patterns differ.
const DASHES = ["none", "7 4", "2 4", "11 3 2 3", "14 6"];
const MARKERS = [
  "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "m-3.2-3.2h6.4v6.4h-6.4z",
  "m0-4.5l4.2 7.5h-8.4z",
  "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
  "m0 4.5l4.2-7.5h-8.4z",
  "m4.5 0l-7.5 4.2v-8.4z",
];

export const path = (places) => places.map((place, i) => `${i ? "L" : "M"}${place.join(" ")}`).join("");

/** A line through `places`, each [x, y] in pixels, over whatever else is given. */
export function styledCurve([colour, pattern], places, { marks = places, under = [] } = {}) {
  // The colour shifts the marker, so that the plain systems of different families differ in grey too.
  const marker = MARKERS[(colour + pattern) % MARKERS.length];
  return svg(
    "g",
    { class: `curve colour-${colour}` },
    ...under,
    svg("path", { class: "line", d: path(places), "stroke-dasharray": DASHES[pattern % DASHES.length] }),
    svg("path", { class: "markers", d: marks.map((place) => `M${place.join(" ")}${marker}`).join("") }),
  );
}

export function swatch(style) {
  const line = styledCurve(
    style,
    [
      [0, 6],
      [36, 6],
    ],
    { marks: [[18, 6]] },
  );
  return svg("svg", { class: "swatch", viewBox: "0 0 36 12", "aria-hidden": "true" }, line);
}
