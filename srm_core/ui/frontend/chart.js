// A Plotly figure that updates in place.

import { element, keptView, loadScript, theme, watchLook } from "./shared.js";

export default async function ({ parentElement, data }) {
  await loadScript("plotly", "plotly.min.js");
  if (parentElement.isConnected) await keptView(parentElement, () => new Chart()).update(data);
}

class Chart {
  constructor() {
    this.root = element("div", { class: "srm-chart", role: "img" });
    watchLook(this.root, () => this.draw(), () => Plotly.purge(this.root));
  }

  async update({ figure, description }) {
    const source = JSON.stringify(figure);
    if (source !== this.source) {
      this.source = source;
      this.root.setAttribute("aria-label", description);
      await this.draw();
    }
  }

  draw() {
    const { ink, font } = theme(this.root);
    const { data, layout } = JSON.parse(this.source, (key, value) =>
      key === "color" && value === "currentColor" ? ink : value,
    );
    layout.font.family = font;
    layout.width = this.root.clientWidth || undefined;
    return Plotly.react(this.root, data, layout, { displayModeBar: false, showTips: false });
  }
}
