// One vis-network that takes a pyvis Network's nodes and edges, and updates in place.

import { placeNodes } from "./placement.js";
import { element, keptView, loadScript, theme, watchLook } from "./shared.js";

const GREY = "#8b919a";
const OPTIONS = {
  physics: false,
  autoResize: false,
  layout: { improvedLayout: false },
  interaction: { dragNodes: false, dragView: false, zoomView: false, selectable: false, tooltipDelay: 80 },
  nodes: { borderWidth: 1, chosen: false },
  edges: { smooth: false, chosen: false, color: { color: GREY, inherit: false } },
};

export const loadVis = () => loadScript("vis", "vis-network.min.js");

export default async function ({ parentElement, data }) {
  await loadVis();
  if (parentElement.isConnected) keptView(parentElement, () => new Graph()).update(data);
}

export class Graph {
  constructor() {
    this.canvas = element("div", { class: "canvas", role: "img" });
    this.legend = element("div", { class: "legend" });
    this.root = element("div", { class: "srm-graph" }, this.canvas, this.legend);
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.sent = { nodes: new Map(), edges: new Map() };
    watchLook(this.root, () => this.draw(true), () => this.network?.destroy());
  }

  update(data) {
    this.data = data;
    this.canvas.setAttribute("aria-label", data.description);
    const spots = data.nodes.map(({ x, y, label }) => [x, y, label]);
    const scene = JSON.stringify([data.risks, spots]);
    this.draw(scene !== this.scene);
    this.scene = scene;
  }

  draw(isNewScene) {
    if (isNewScene) this.arrange();
    const nodes = this.data.nodes.map((node, index) => ({
      ...node,
      ...this.places[index],
      size: node.size * this.discScale,
      font: this.font,
      color: { background: node.ghost ? this.paper : node.color, border: GREY },
      borderWidth: node.ghost ? 2 : 1,
      shapeProperties: { borderDashes: node.ghost ? [4, 3] : false },
    }));
    // vis-network would draw twice for each change to a data set. Once for all of them is enough.
    const { emitter } = this.network.body;
    emitter.emit("_blockRedraw");
    synchronise(this.nodes, this.sent.nodes, nodes);
    synchronise(this.edges, this.sent.edges, this.data.edges);
    emitter.emit("_allowRedraw");
    emitter.emit("_requestRedraw");
    if (isNewScene) this.network.moveTo({ position: { x: 0, y: 0 }, scale: 1 });
  }

  /** Work out all that depends on the width and the theme but not on the sliders. */
  arrange() {
    this.legend.replaceChildren(...legend(this.data));
    if (!this.network) {
      this.network = new vis.Network(this.canvas, { nodes: this.nodes, edges: this.edges }, OPTIONS);
      this.root.network = this.network; // a canvas has no elements for a browser test to read
      this.canvas.firstChild.tabIndex = -1; // it has no keys, and the bars say what it shows
      // vis-network would swallow the wheel, and the page could not be scrolled over the graph.
      this.canvas.addEventListener("wheel", (event) => event.stopPropagation(), true);
    }
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { ink, paper, font } = theme(this.root);
    const size = width < 450 ? 11 : 13;
    this.paper = paper;
    this.discScale = width < 450 ? 0.72 : 1;
    this.font = { face: font, size, color: ink, strokeWidth: 4, strokeColor: paper, vadjust: -3 };
    this.places = placeNodes(this.data.nodes, width, height, font, size);
    this.network.setSize(`${width}px`, `${height}px`);
    // A canvas does not repaint by itself when its font arrives.
    document.fonts.ready.then(() => this.root.isConnected && this.network.redraw());
  }
}

/** Touch only the items that changed: most edges do not. */
function synchronise(dataSet, sent, items) {
  const ids = new Set(items.map(({ id }) => id));
  const gone = [...sent.keys()].filter((id) => !ids.has(id));
  gone.forEach((id) => sent.delete(id));
  const changed = items.filter((item) => {
    const text = JSON.stringify(item);
    return sent.get(item.id) !== text && sent.set(item.id, text);
  });
  if (gone.length) dataSet.remove(gone);
  if (changed.length) dataSet.update(changed);
}

function legend({ risks, colours, nodes }) {
  const key = (kind) => element("i", { class: kind });
  const ramp = element("i", { class: "ramp", style: `background: linear-gradient(90deg, ${colours})` });
  const entries = [
    [key("disc small"), key("disc"), "adversary's weight q"],
    [`risk ${risks[0]}`, ramp, `${risks[1]} nats`],
    [key("line"), "thicker, nearer: more alike"],
  ];
  if (nodes.some(({ ghost }) => ghost)) entries.push([key("disc ghost"), "held out"]);
  return entries.map((parts) => element("span", {}, ...parts));
}
