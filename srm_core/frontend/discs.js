// The graph's moving layer: a disc and a label for each environment, and arrows where mass moves.

import { colourAt, setAttribute, shape } from "./drawing.js";
import { percent } from "./shared.js";

/** @import { Masses, Network } from "./types.js" */
/** @typedef {{ x: number, y: number }} Place */

export const GREY = "#8b919a";
const FLOW = "#8d6fd1";
const [LEAST_RADIUS, MOST_RADIUS, HELD_OUT_RADIUS] = [4, 50, 13];
const LABELLED_FLOWS = 4;
const LABEL_STEP = 4;

export class Discs {
  /**
   * @param {Network} network
   * @param {Place[]} places measured from the centre
   * @param {number} width
   * @param {number} height
   * @param {{ ink: string, paper: string }} look
   */
  constructor(network, places, width, height, { ink, paper }) {
    this.network = network;
    this.places = places;
    this.width = width;
    this.height = height;
    this.scale = width < 450 ? 0.72 : 1;
    const size = width < 450 ? 11 : 13;
    this.lettering = { fill: ink, stroke: paper, "stroke-width": 4, "stroke-linejoin": "round", "paint-order": "stroke" };
    const dashes = network.edges
      .filter((edge) => edge.held_out)
      .map(({ from, to }) => line(places[from], places[to], { stroke: GREY, "stroke-width": 1.2, "stroke-dasharray": "3 5" }));
    this.circles = network.nodes.map(({ held_out: isHeldOut }, id) => {
      const look = isHeldOut && { fill: paper, "stroke-width": 2, "stroke-dasharray": "4 3" };
      return shape("circle", { cx: places[id].x, cy: places[id].y, stroke: GREY, ...look });
    });
    this.labels = network.nodes.map(({ label }, id) => {
      const { x, y } = places[id];
      return shape("g", {}, ...label.split("\n").map((text, row) => shape("text", { x, y: y + size * (row + 1) }, text)));
    });
    this.arrows = shape("g");
    const frame = { transform: `translate(${width / 2} ${height / 2})`, "font-size": size, "text-anchor": "middle" };
    // Outlined letters are slow to paint, so they have a layer of their own, and move in steps.
    this.layers = [
      shape("g", frame, ...dashes, this.arrows, ...this.circles),
      shape("g", { ...frame, ...this.lettering }, ...this.labels),
    ];
  }

  /** @param {Masses} frame */
  show({ mixture, risks, flows }) {
    const { colours, risks: [lowest, highest] } = this.network;
    const radii = this.circles.map((circle, id) => {
      const isSource = id < mixture.length;
      const radius = this.scale * (isSource ? Math.sqrt(LEAST_RADIUS ** 2 + mixture[id] * MOST_RADIUS ** 2) : HELD_OUT_RADIUS);
      setAttribute(circle, "r", radius.toFixed(1));
      if (isSource) setAttribute(circle, "fill", colourAt(colours, (risks[id] - lowest) / (highest - lowest)));
      setAttribute(this.labels[id], "transform", `translate(0 ${LABEL_STEP * Math.round(radius / LABEL_STEP)})`);
      return radius;
    });
    if (flows.length || this.arrows.firstChild) {
      const heaviestFirst = flows.toSorted((first, second) => second[2] - first[2]);
      this.arrows.replaceChildren(...heaviestFirst.map((flow, rank) => this.#arrow(flow, radii, rank < LABELLED_FLOWS)).reverse());
    }
  }

  /**
   * @param {Masses["flows"][0]} flow
   * @param {number[]} radii
   * @param {boolean} isLabelled
   */
  #arrow([from, to, mass], radii, isLabelled) {
    const [start, end] = [this.places[from], this.places[to]];
    const [across, down] = [end.x - start.x, end.y - start.y];
    const half = this.scale * (0.6 + 5 * Math.sqrt(mass));
    const tip = Math.hypot(across, down) - radii[to] - 2;
    const neck = tip - 5 - 2 * half;
    const side = [[0, half], [neck, half], [neck, 2 * half + 2.5]];
    const points = [...side, [tip, 0], ...side.toReversed().map(([x, y]) => [x, -y])].join(" ");
    const transform = `translate(${start.x} ${start.y}) rotate(${(Math.atan2(down, across) * 180) / Math.PI})`;
    const middle = { x: start.x + across / 2, y: start.y + down / 2 + 4, "font-size": 11, ...this.lettering };
    const label = isLabelled ? [shape("text", middle, percent(mass, mass < 0.01 ? 1 : 0))] : [];
    return shape("g", { class: "arrow" }, shape("polygon", { points, transform, fill: FLOW, opacity: 0.85 }), ...label);
  }
}

/**
 * @param {Place} start
 * @param {Place} end
 * @param {Record<string, string | number>} look
 */
const line = (start, end, look) => shape("line", { x1: start.x, y1: start.y, x2: end.x, y2: end.y, ...look });

/**
 * Return the legend for a file.
 * @param {Network} network
 * @param {Masses} frame
 * @param {number} top
 */
export function legendShapes({ colours, risks, unit, area }, { flows }, top) {
  const steps = Array.from({ length: 20 }, (_, step) =>
    shape("rect", { x: 84 + 4 * step, y: top + 6, width: 4.5, height: 9, fill: colourAt(colours, step / 19) }),
  );
  return [
    shape("text", { x: 10, y: top + 15 }, `Risk ${risks[0].toPrecision(2)}`),
    ...steps,
    shape("text", { x: 170, y: top + 15 }, `${risks[1].toPrecision(2)} ${unit}`),
    shape("text", { x: 10, y: top + 33 }, `Area: ${area[0]}.${flows.length ? " Arrows: mass moved." : ""}`),
    shape("text", { x: 10, y: top + 51 }, "Thicker, nearer: more alike. Dashed: held out."),
  ];
}
