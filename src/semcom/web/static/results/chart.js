// Curves with their 95% bands, and a cursor that reads their values by pointer or by keyboard.

import { html, name, svg } from "../dom.js";
import { linearScale, logScale } from "./scales.js";
import { path, styledCurve, swatch } from "./styles.js";
import { estimate, places } from "./table.js";

const MARGIN = { left: 54, right: 14, top: 10, bottom: 44 };
const minus = (number) => String(number).replace("-", "−");

export class Chart {
  #data = null;
  #xs = [];
  #at = 0; // The cursor, as a place in #xs.
  #chosen = null; // The value to which the user last moved it.
  #x = null; // From a value to pixels.
  #cursor = svg("line", { class: "cursor" });

  /** `frame` is a slider to a screen reader, whose value is the cursor. */
  constructor(frame, readout) {
    Object.assign(this, { frame, readout });
    new ResizeObserver(() => this.#draw()).observe(frame);
    for (const kind of ["pointermove", "pointerdown"]) frame.addEventListener(kind, (event) => this.#point(event));
    frame.addEventListener("keydown", (event) => this.#press(event));
  }

  /** `data` has `curves`, each with a name, a style and points; `logarithmic`; and `xLabel` and `yLabel`. */
  show(data) {
    this.#data = data;
    this.#xs = places(data.curves);
    // The cursor stays where the user put it, or else starts where the most curves can be compared.
    const met = this.#xs.map((at) => data.curves.filter(({ points }) => points.some(({ x }) => x === at)).length);
    this.#at = this.#xs.includes(this.#chosen) ? this.#xs.indexOf(this.#chosen) : met.indexOf(Math.max(...met));
    this.frame.ariaLabel = `${data.yLabel} against ${data.xLabel}`;
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (!this.#data || !width) return;
    const { curves, logarithmic, xLabel } = this.#data;
    const drawn = curves.map((curve) => curve.points.filter((point) => !logarithmic || point.value > 0));
    const points = drawn.flat();
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const across = linearScale(this.#xs.length ? this.#xs : [0], Math.min(8, width / 70), false);
    const up = logarithmic
      ? logScale(points.length ? points.map((point) => point.value) : [1])
      : linearScale(points.length ? [0, ...points.map((point) => point.high)] : [0, 1], 6, true);
    const x = (this.#x = (value) => left + (right - left) * across.share(value));
    const y = (value) => bottom - (bottom - top) * up.share(value);
    const grid = [
      ...across.ticks.map((at) => `M${x(at)} ${top}V${bottom}`),
      ...up.ticks.map((at) => `M${left} ${y(at)}H${right}`),
    ];
    const lines = curves.map(({ style }, i) => {
      // Where all were measured at one place, they stand side by side so that none hides another.
      const aside = this.#xs.length === 1 ? ((right - left) / 2) * ((i + 0.5) / curves.length - 0.5) : 0;
      const along = (part) => drawn[i].map((point) => [x(point.x) + aside, y(point[part])]);
      const kind = drawn[i].length > 1 ? "band" : "bar"; // A band around one point would have no width.
      const band = svg("path", { class: kind, d: path([...along("low"), ...along("high").reverse()]) });
      return styledCurve(style, along("value"), { under: [band] });
    });
    this.#cursor.setAttribute("y1", top);
    this.#cursor.setAttribute("y2", bottom);
    this.frame.replaceChildren(
      svg(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
        svg("path", { class: "grid", d: grid.join("") }),
        ...across.ticks.map((at) => svg("text", { x: x(at), y: bottom + 18 }, minus(at))),
        ...up.ticks.map((at) => svg("text", { class: "up", x: left - 8, y: y(at) + 4 }, minus(at))),
        svg("text", { x: (left + right) / 2, y: height - 6 }, xLabel),
        this.#cursor,
        ...lines,
      ),
    );
    this.#move(this.#at);
  }

  #point({ clientX }) {
    const distances = this.#xs.map((at) => Math.abs(this.#x(at) + this.frame.getBoundingClientRect().left - clientX));
    this.#choose(distances.indexOf(Math.min(...distances)));
  }

  #press(event) {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -Infinity, End: Infinity };
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(this.#at + steps[event.key]);
  }

  #choose(place) {
    this.#move(place);
    this.#chosen = this.#xs[this.#at];
  }

  #move(to) {
    this.#at = Math.max(0, Math.min(to, this.#xs.length - 1));
    const at = this.#xs[this.#at];
    if (at === undefined) return this.readout.replaceChildren();
    const found = this.#data.curves
      .flatMap((curve) => curve.points.filter((point) => point.x === at).map((point) => ({ ...curve, point })))
      .sort((a, b) => b.point.value - a.point.value);
    const heading = `At ${minus(at)} dB`;
    for (const end of ["x1", "x2"]) this.#cursor.setAttribute(end, this.#x(at));
    this.readout.replaceChildren(
      html("h3", {}, heading),
      ...found.map((each) => html("p", {}, swatch(each.style), name(each.name), " ", estimate(each.point))),
    );
    Object.assign(this.frame, {
      ariaValueMin: this.#xs[0],
      ariaValueMax: this.#xs.at(-1),
      ariaValueNow: at,
      ariaValueText: `${heading}: ${found.map((each) => `${each.name} ${each.point.value.toPrecision(3)}`).join("; ")}`,
    });
  }
}
