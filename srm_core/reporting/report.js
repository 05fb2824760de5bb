// The report's slider: the app's own, answered from solutions that the file carries.

import { Graph } from "./graph.js";
import { Sliders } from "./sliders.js";

const { stops, start, graph: shared } = JSON.parse(document.getElementById("data").textContent);
const spec = {
  name: "lam",
  label: "Penalty λ",
  ends: ["Group DRO", "prior only"],
  help:
    "An adversary reweights the environments to make the models look bad, and pays λ for straying " +
    `from the prior. Each of the ${stops.length} stops was solved when this report was made.`,
  values: [...stops.keys()],
  texts: stops.map(({ lam }) => lam),
};
const sliders = new Sliders([spec]);
const graph = new Graph();
document.getElementById("slider").replaceChildren(sliders.root);
document.getElementById("graph").replaceWith(graph.root);
show(start);

function show(position, echo) {
  const stop = stops[position];
  // Every name in this HTML was escaped when the report was made.
  for (const [id, html] of Object.entries(stop.html)) document.getElementById(id).innerHTML = html;
  graph.update({ ...shared, ...stop.graph });
  const answer = (_, { id, values }) => show(new Map(values).get("lam") ?? position, id);
  sliders.update({ sliders: [{ ...spec, position, text: stop.lam }], echo, live: true }, answer);
}
