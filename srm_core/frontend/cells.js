// A heatmap whose cells are radio buttons, so that a click or the arrow keys choose one.

import { Reporter, element, keptView } from "./shared.js";

export default function ({ parentElement, data, setStateValue }) {
  keptView(parentElement, () => new Cells(data.description)).update(data, setStateValue);
}

class Cells {
  constructor(description) {
    this.root = element("div", { class: "srm-cells", role: "radiogroup", "aria-label": description });
    this.reporter = new Reporter(this.root, "choice");
    this.root.addEventListener("change", ({ target }) => this.reporter.report((this.chosen = target.value)));
  }

  update({ columns, blocks, chosen }, setStateValue) {
    const source = JSON.stringify([columns, blocks]);
    if (source !== this.source) {
      this.source = source;
      this.root.replaceChildren(...blocks.map(([title, rows]) => block(title, columns, rows)));
    }
    if (this.reporter.isNews(chosen, setStateValue)) this.chosen = chosen;
    for (const input of this.root.querySelectorAll("input")) input.checked = input.value === this.chosen;
  }
}

function block(title, columns, rows) {
  const cell = ({ key, text, strength, label }) =>
    element(
      "label",
      { title: label, style: `--strength: ${strength}` },
      element("input", { type: "radio", name: "srm-cell", value: key, "aria-label": label }),
      text,
    );
  return element(
    "div",
    { style: `--columns: ${columns.length}` },
    element("h4", {}, title),
    element("span"),
    ...columns.map((name) => element("span", { class: "column" }, name)),
    ...rows.flatMap(([name, cells]) => [element("span", {}, name), ...cells.map(cell)]),
  );
}
