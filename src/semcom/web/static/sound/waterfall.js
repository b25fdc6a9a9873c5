// The waterfall: frequency runs to the right, and the newest sound is at the top.

import { fixed } from "../format.js";

const LIVE_SECONDS = 12;
// From dark to bright. The brightness alone carries the level, so that it reads without colour too.
const STOPS = [
  [11, 17, 38],
  [34, 62, 130],
  [36, 150, 170],
  [150, 220, 130],
  [255, 250, 190],
];

function colourOf(level) {
  const place = (level / 256) * (STOPS.length - 1);
  const [below, share] = [Math.floor(place), place % 1];
  return [...STOPS[below].map((part, i) => part + share * (STOPS[below + 1][i] - part)), 255];
}

export class Waterfall {
  #palette = Array.from({ length: 256 }, (_, level) => colourOf(level));

  constructor(figure) {
    this.canvas = figure.querySelector("canvas");
    this.caption = figure.querySelector(".span");
    this.pen = this.canvas.getContext("2d");
  }

  setUp({ columns, rows_per_second }) {
    Object.assign(this, { columns, rowsPerSecond: rows_per_second });
  }

  startLive() {
    this.#clear(LIVE_SECONDS * this.rowsPerSecond, `The last ${LIVE_SECONDS} s, with the newest sound at the top.`);
  }

  showWhole(rows, seconds) {
    this.#clear(atob(rows).length / this.columns, `All ${fixed(seconds)} s of the file, with its end at the top.`);
    this.append(rows);
  }

  /** `rows` are bytes of brightness in base 64, the oldest row first. They push the picture down. */
  append(rows) {
    const levels = atob(rows);
    const height = levels.length / this.columns;
    if (!height) return;
    const image = new ImageData(this.columns, height);
    for (let i = 0; i < levels.length; i++) {
      const row = height - 1 - Math.floor(i / this.columns);
      image.data.set(this.#palette[levels.charCodeAt(i)], 4 * (row * this.columns + (i % this.columns)));
    }
    this.pen.drawImage(this.canvas, 0, height);
    this.pen.putImageData(image, 0, 0);
  }

  #clear(height, caption) {
    Object.assign(this.canvas, { width: this.columns, height: Math.max(1, height) });
    this.caption.textContent = caption;
  }
}
