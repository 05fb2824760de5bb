// Plays runs of evolution side by side. Every frame is drawn here, with no trip to the server.

import { RunView } from "./run.js";
import { Reporter, element, keptView } from "./shared.js";

const FRAME_MS = 330;

export default function ({ parentElement, data, setStateValue }) {
  keptView(parentElement, () => new Player()).update(data, setStateValue);
}

class Player {
  constructor() {
    const button = (label, text, act) => {
      const made = element("button", { type: "button", "aria-label": label, title: label }, text);
      made.addEventListener("click", act);
      return made;
    };
    this.play = element("button", { type: "button", class: "play" }, "Play");
    this.play.addEventListener("click", () => (this.timer ? this.seek(this.generation) : this.start()));
    this.scrubber = element("input", { type: "range", id: "srm-generation", min: 0, "aria-label": "Generation" });
    this.scrubber.addEventListener("input", () => this.seek(this.scrubber.valueAsNumber));
    this.readout = element("span", { class: "readout" });
    this.chooser = element("select", {
      "aria-label": "Which ensemble to show",
      title: "One ensemble, each generation's fittest, or all of them together",
    });
    this.chooser.addEventListener("change", () => {
      this.ensemble = this.chooser.value;
      this.draw();
      if (!this.timer) this.report();
    });
    const transport = element(
      "div",
      { class: "transport" },
      this.play,
      button("Previous generation", "‹", () => this.seek(this.generation - 1)),
      button("Next generation", "›", () => this.seek(this.generation + 1)),
      element("div", { class: "srm-sliders" }, this.scrubber),
      this.readout,
      this.chooser,
    );
    this.stage = element("div", { class: "stage" });
    this.root = element("div", { class: "srm-player" }, transport, this.stage);
    this.reporter = new Reporter(this.root, "position");
  }

  update({ runs, colours, position, isLive }, setStateValue) {
    const source = JSON.stringify(runs);
    const hasNewRuns = source !== this.source;
    if (hasNewRuns) {
      this.source = source;
      this.show(runs, colours);
    }
    const isResting = !this.timer && !this.reporter.timer;
    if (this.reporter.isNews(position, setStateValue) || (hasNewRuns && isResting)) {
      Object.assign(this, position);
    }
    if (isLive && isResting && position.generation === null) this.generation = runs.at(-1).fitness.length - 1;
    this.generation = Math.min(this.generation ?? this.last, this.last);
    this.chooser.value = this.ensemble;
    this.draw();
  }

  show(runs, colours) {
    this.last = Math.max(...runs.map((run) => run.planned));
    this.scrubber.max = this.last;
    const scores = runs.flatMap((run) => [...run.fitness.flat(), ...run.accuracy.flat()]);
    const range = [Math.min, Math.max].map((pick) => scores.reduce((a, b) => pick(a, b)));
    this.views = runs.map((run, at) => new RunView(run, colours[at], range, this.last));
    this.stage.replaceChildren(...this.views.map((view) => view.root));
    const count = Math.min(...runs.map((run) => run.fitness[0].length));
    this.chooser.replaceChildren(
      element("option", { value: "fittest" }, "Fittest ensemble"),
      element("option", { value: "all" }, "Whole population"),
      ...Array.from({ length: count }, (_, at) => element("option", { value: at + 1 }, `Ensemble ${at + 1}`)),
    );
  }

  start() {
    if (this.generation >= this.last) this.generation = 0;
    this.timer = setInterval(() => {
      if (!this.root.isConnected) return clearInterval(this.timer);
      if (++this.generation >= this.last) this.seek(this.last);
      else this.draw();
    }, FRAME_MS);
    this.draw();
  }

  /** Stop at a generation. */
  seek(generation) {
    this.timer = clearInterval(this.timer);
    this.generation = Math.max(0, Math.min(generation, this.last));
    this.draw();
    this.report();
  }

  report() {
    const generation = this.generation < this.last ? this.generation : null;
    this.reporter.report({ generation, ensemble: this.ensemble });
  }

  draw() {
    this.play.textContent = this.timer ? "Pause" : "Play";
    this.scrubber.value = this.generation;
    this.scrubber.style.setProperty("--filled", this.generation / (this.last || 1));
    this.readout.textContent = `Generation ${this.generation} of ${this.last}`;
    for (const view of this.views) view.draw(this.generation, this.ensemble);
  }
}
