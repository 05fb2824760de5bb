// A heatmap whose cells are radio buttons, so that a click or the arrow keys choose one.

import { element, keptView } from "./shared.js";

export default function ({ parentElement, data, setStateValue }) {
  const view = keptView(parentElement, () => ({
    root: element("div", { class: "srm-cells", role: "radiogroup", "aria-label": data.description }),
  }));
  view.root.onchange = ({ target }) => setStateValue("choice", { key: target.value, at: Date.now() });
  const source = JSON.stringify([data.columns, data.blocks]);
  if (source !== view.source) {
    view.source = source;
    view.root.replaceChildren(...data.blocks.map(([title, rows]) => block(title, data.columns, rows)));
  }
  for (const input of view.root.querySelectorAll("input")) input.checked = input.value === data.chosen;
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
