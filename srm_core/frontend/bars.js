// The adversary's mixture against the prior, and the model weights, as bars.
// They are plain HTML, because Plotly takes longer to redraw them than a frame lasts.

import { PRINT, downloadButtons } from "./downloads.js";
import { setText, shape, svgFile } from "./drawing.js";
import { element, percent } from "./shared.js";

/** @import { Frame, Rows } from "./types.js" */

const COLOURS = { adversary: "#e69f00", weight: "#2b7fd0" };
const FILE = { width: 620, names: 230, track: 320, row: 20, heading: 44 };

export class Bars {
  root = element("div", { class: "srm-shares" });
  /** @type {BarList[]} */
  #lists = [];
  /** @type {number[]} */
  #unpruned = [];

  /**
   * @param {string[]} environments
   * @param {string[]} models
   * @param {number[]} unpruned
   */
  setNames(environments, models, unpruned) {
    this.#unpruned = unpruned;
    this.#lists = [
      new BarList("The adversary's mixture", environments, "adversary", ["adversary q", "prior p", "p unpruned"], [0.1, 0.25, 0.5, 1]),
      new BarList("Model weights", models, "weight", ["weight w", "uniform"], [1]),
    ];
    this.#lists[1].list.dataset.shows = "weights";
    const buttons = downloadButtons({
      name: () => "mixture-and-weights",
      svg: () => this.#picture(),
      rows: () => [["chart", "name", "series", "share"], ...this.#lists.flatMap((list) => list.rows())],
    });
    this.root.classList.toggle("dense", environments.length > 15);
    this.root.replaceChildren(...this.#lists.map((list) => list.root), buttons);
  }

  /** @param {Pick<Frame, "mixture" | "prior" | "weights">} frame */
  show({ mixture, prior, weights }) {
    const isPruned = prior.some((share, index) => share !== this.#unpruned[index]);
    this.#lists[0].show(isPruned ? [mixture, prior, this.#unpruned] : [mixture, prior]);
    this.#lists[1].show([weights, weights.map(() => 1 / weights.length)]);
  }

  #picture() {
    let top = 0;
    const groups = this.#lists.map((list) => {
      const group = shape("g", { transform: `translate(0 ${top})` }, ...list.shapes());
      top += FILE.heading + FILE.row * (list.names.length + 1);
      return group;
    });
    return svgFile(FILE.width, top, ...groups);
  }
}

/** A bar for each name, with a tick and perhaps a ring for the shares that it is set against. */
class BarList {
  /** @type {number[][]} */
  series = [];
  span = 1;

  /**
   * @param {string} title
   * @param {string[]} names
   * @param {keyof COLOURS} kind
   * @param {string[]} labels of the bar, the tick and the ring
   * @param {number[]} spans the scale is the first of these that fits
   */
  constructor(title, names, kind, labels, spans) {
    this.title = title;
    this.names = names;
    this.kind = kind;
    this.labels = labels;
    this.spans = spans;
    const marks = () => [kind, "prior", "unpruned"].slice(0, labels.length).map((each) => element("i", { class: each }));
    this.keys = marks().map((mark, index) => element("span", {}, mark, labels[index]));
    this.scale = element("span", { class: "span" });
    this.items = names.map((name, index) => {
      const [drawn, share] = [marks(), element("span", { class: "share" })];
      const track = element("span", { class: "track" }, ...drawn);
      const item = element("li", {}, element("span", { class: "name" }, name), " ", track, share, " ");
      item.addEventListener("pointerenter", () => {
        item.title = `${name}: ${this.series.map((each, at) => `${labels[at]} ${percent(each[index], 1)}`).join(", ")}`;
      });
      return { item, drawn, share };
    });
    this.list = element("ul", { "aria-label": title }, ...this.items.map(({ item }) => item));
    const key = element("p", { class: "key" }, ...this.keys, this.scale);
    this.root = element("section", {}, element("h4", {}, title), key, this.list);
  }

  /** @param {number[][]} series */
  show(series) {
    if (series.length !== this.series.length) {
      for (const marks of [this.keys, ...this.items.map(({ drawn }) => drawn)]) {
        marks.forEach((mark, at) => (mark.hidden = at >= series.length));
      }
    }
    this.series = series;
    const longest = Math.max(...series.flat());
    this.span = this.spans.find((span) => span >= longest) ?? 1;
    setText(this.scale, `scale 0–${percent(this.span)}`);
    this.items.forEach(({ drawn, share }, index) => {
      series.forEach((values, at) => (drawn[at].style[at ? "left" : "width"] = percent(values[index] / this.span, 1)));
      setText(share, percent(series[0][index], 1));
    });
  }

  /** @returns {Rows} */
  rows() {
    return this.series.flatMap((values, at) => this.names.map((name, index) => [this.title, name, this.labels[at], values[index]]));
  }

  shapes() {
    const { names: left, track, row, heading } = FILE;
    const key = this.series.map((_, at) => `${["Bars", "ticks", "rings"][at]}: ${this.labels[at]}`).join("; ");
    const bars = this.names.flatMap((name, index) => {
      const y = heading + row * (index + 0.5);
      const [bar, tick, ring] = this.series.map((values) => (track * values[index]) / this.span);
      const squeezed = name.length > 36 && { textLength: left - 16, lengthAdjust: "spacingAndGlyphs" };
      return [
        shape("text", { x: left - 8, y: y + 4, "text-anchor": "end", ...squeezed }, name),
        shape("rect", { x: left, y: y - 5, width: track, height: 10, fill: "#eeeeee" }),
        shape("rect", { x: left, y: y - 5, width: bar, height: 10, fill: COLOURS[this.kind] }),
        shape("rect", { x: left + tick - 1, y: y - 7, width: 2, height: 14 }),
        ...(ring === undefined ? [] : [shape("circle", { cx: left + ring, cy: y, r: 3.5, fill: "none", stroke: PRINT.ink })]),
        shape("text", { x: left + track + 52, y: y + 4, "text-anchor": "end" }, percent(this.series[0][index], 1)),
      ];
    });
    return [
      shape("text", { x: 10, y: 20, "font-size": 14, "font-weight": "bold" }, this.title),
      shape("text", { x: 10, y: 36 }, `${key}. Scale 0–${percent(this.span)}.`),
      ...bars,
    ];
  }
}
