// Everything that changes during a drag, as one component: Streamlit redraws its whole page once
// for every element that an update brings.

import { Graph, loadVis } from "./graph.js";
import { element, keptView } from "./shared.js";
import { Sliders } from "./sliders.js";

export default async function ({ parentElement, data, setStateValue }) {
  await loadVis();
  if (!parentElement.isConnected) return;
  keptView(parentElement, () => new LiveView(data)).update(data, setStateValue);
}

class LiveView {
  constructor(data) {
    this.sliders = new Sliders(data.controls.sliders);
    this.graph = new Graph();
    this.slots = { verdict: element("div"), shares: element("div"), cards: element("div") };
    this.shown = {};
    const { verdict, shares, cards } = this.slots;
    const middle = element("div", { class: "middle" }, this.graph.root, shares);
    this.root = element("div", { class: "srm-live" }, this.sliders.root, verdict, middle, cards);
  }

  update(data, setStateValue) {
    for (const [name, slot] of Object.entries(this.slots)) {
      // The server has escaped every name in this HTML.
      if (data.html[name] !== this.shown[name]) patch(slot, data.html[name]);
    }
    this.shown = data.html;
    this.graph.update(data.graph);
    this.sliders.update(data.controls, setStateValue);
  }
}

/** Give an element new HTML, keeping the nodes that it has: that spares most of the layout. */
function patch(target, html) {
  const template = element("template");
  template.innerHTML = html;
  patchChildren(target, template.content);
}

function patchChildren(target, source) {
  const [olds, news] = [[...target.childNodes], [...source.childNodes]];
  if (olds.length !== news.length || olds.some((old, at) => old.nodeName !== news[at].nodeName)) {
    target.replaceChildren(...news);
    return;
  }
  olds.forEach((old, at) => {
    const fresh = news[at];
    if (old.isEqualNode(fresh)) return;
    if (old.nodeType === Node.TEXT_NODE) {
      old.data = fresh.data;
    } else if (old.getAttributeNames().join() !== fresh.getAttributeNames().join()) {
      old.replaceWith(fresh);
    } else {
      for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      patchChildren(old, fresh);
    }
  });
}
