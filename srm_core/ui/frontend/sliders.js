// Range inputs that report while they are dragged, with one request in flight at a time.

import { element, keptView } from "./shared.js";

const KEY_RELEASE_MS = 400; // a pause in key presses counts as letting go
const WATCHDOG_MS = 5000;

export default function ({ parentElement, data, setStateValue }) {
  keptView(parentElement, () => new Sliders(data.sliders)).update(data, setStateValue);
}

export class Sliders {
  constructor(specs) {
    this.controls = specs.map((spec) => this.makeControl(spec));
    this.root = element("div", { class: "srm-sliders" }, ...this.controls.map(({ box }) => box));
    this.moved = new Map(); // name → value, in the order moved, until the server has shown them
    this.hasNews = false;
    this.isReleased = true;
    this.inFlight = null;
  }

  makeControl({ name, label, help, ends }) {
    const id = `srm-${name}`;
    const input = element("input", { type: "range", id, min: 0, "aria-describedby": `${id}-help` });
    const readout = element("span", { class: "readout", id: `${id}-value` });
    const tip = element("span", { role: "tooltip", id: `${id}-help` }, help);
    const about = element("button", { type: "button", "aria-label": `About ${label}` }, "?");
    const box = element(
      "div",
      { class: "slider" },
      element("div", { class: "top" }, element("label", { for: id }, label), about, tip, readout),
      input,
      element("div", { class: "ends" }, ...ends.map((end) => element("span", {}, end))),
    );
    const control = { name, box, input, readout };
    input.addEventListener("input", () => this.move(control));
    input.addEventListener("keydown", () => (this.isByKeyboard = true));
    input.addEventListener("pointerdown", () => (this.isByKeyboard = false));
    // Not on "change" alone: a drag that ends where it began fires none.
    for (const event of ["change", "pointerup", "touchend", "blur"]) {
      input.addEventListener(event, () => this.release());
    }
    return control;
  }

  update(data, setStateValue) {
    this.data = data;
    this.setStateValue = setStateValue;
    this.acknowledge(data.echo);
    this.show();
  }

  show() {
    this.controls.forEach((control, index) => {
      const spec = this.data.sliders[index];
      // The server's answer is older than the hand: never pull a thumb back from under it.
      if (this.moved.has(control.name)) return;
      control.spec = spec;
      control.input.max = spec.values.length - 1;
      control.input.value = spec.position;
      control.input.disabled = Boolean(spec.disabled);
      paint(control, spec.text);
    });
  }

  move(control) {
    const position = control.input.valueAsNumber;
    paint(control, control.spec.texts[position]);
    this.moved.delete({ lam: "tau", tau: "lam" }[control.name]);
    this.moved.set(control.name, control.spec.values[position]);
    clearTimeout(this.releaseTimer);
    this.isReleased = false;
    if (this.data.live) {
      this.hasNews = true;
      this.send();
    }
  }

  release() {
    if (this.isReleased) return;
    clearTimeout(this.releaseTimer);
    const finish = () => {
      this.isReleased = this.hasNews = true;
      this.send();
    };
    this.releaseTimer = setTimeout(finish, this.isByKeyboard ? KEY_RELEASE_MS : 0);
  }

  send() {
    if (this.inFlight || !this.hasNews || !this.root.isConnected) return;
    const id = (this.inFlight = Math.random().toString(36).slice(2));
    this.hasNews = false;
    this.watchdog = setTimeout(() => this.acknowledge(id), WATCHDOG_MS);
    this.setStateValue("request", { id, values: [...this.moved], released: this.isReleased });
  }

  acknowledge(id) {
    if (!this.inFlight || id !== this.inFlight) return;
    clearTimeout(this.watchdog);
    this.inFlight = null;
    if (this.hasNews) {
      this.send();
    } else if (this.isReleased) {
      this.moved.clear();
    }
  }
}

function paint({ input, readout }, text) {
  readout.textContent = text;
  input.setAttribute("aria-valuetext", text);
  input.style.setProperty("--filled", input.valueAsNumber / (Number(input.max) || 1));
}
