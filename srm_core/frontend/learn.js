// The Learn page: its menu, the open lesson, and their place in the URL. ui/learn.py sends the rest.

import { Lesson, glossary } from "./learn/lesson.js";
import { useLook } from "./learn/svg.js";
import { element, keptView } from "./shared.js";

const REST_MS = 400; // each report is an entry in the browser's history
const WATCHDOG_MS = 15000;

export default function ({ parentElement, data, setStateValue }) {
  useLook(data.environments, data.colours);
  keptView(parentElement, () => new Course(data.menu)).update(data, setStateValue);
}

class Course {
  constructor(menu) {
    this.menu = menu;
    this.links = new Map(
      menu.map(([key, name]) => {
        const number = Number(key) ? [element("i", {}, key)] : [];
        return [key, this.link(key, {}, ...number, element("span", {}, name))];
      }),
    );
    this.body = element("div");
    const nav = element("nav", { class: "menu", "aria-label": "Lessons" }, ...this.links.values());
    this.root = element("div", { class: "srm-learn" }, nav, this.body);
  }

  link(key, attributes, ...children) {
    const link = element("a", { href: `?lesson=${key}`, ...attributes }, ...children);
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return; // a new tab or window
      event.preventDefault();
      this.wanted = key;
      this.root.setAttribute("aria-busy", true);
      this.markInMenu(key);
      this.send(key, []);
    });
    return link;
  }

  markInMenu(current) {
    for (const [key, link] of this.links) link.ariaCurrent = key === current ? "page" : null;
  }

  update(data, setStateValue) {
    this.setStateValue = setStateValue;
    if (data.echo === this.inFlight) this.inFlight = null;
    // The server's answer is older than the hand: never pull a control back from under it.
    if (this.inFlight || (this.timer && data.key === this.key)) return;
    this.positions = { ...data.positions };
    if (data.key !== this.key) this.open(data);
    this.lesson?.show(this.positions);
    this.markInMenu(data.key);
    this.root.removeAttribute("aria-busy");
    if (this.wanted) {
      this.body.querySelector("h1").focus({ preventScroll: true });
      this.root.scrollIntoView();
    }
    this.wanted = null;
  }

  open({ key, content }) {
    this.stopTimer();
    Object.assign(this, { key, fields: content.fields });
    this.lesson = content.parts && new Lesson(content, (changes) => this.change(changes));
    const inside = this.lesson?.root ?? glossary(content.glossary, this.link.bind(this));
    const title = element("h1", { tabindex: -1 }, content.title);
    this.body.replaceChildren(title, inside, this.neighbours(key));
  }

  neighbours(current) {
    const at = this.menu.findIndex(([key]) => key === current);
    const links = [
      [this.menu[at - 1], "prev", "Back"],
      [this.menu[at + 1], "next", "Next"],
    ].flatMap(([to, rel, word]) => (to ? [this.link(to[0], { rel }, `${word}: ${to[1]}`)] : []));
    return element("nav", { class: "neighbours", "aria-label": "Next and previous" }, ...links);
  }

  change(changes) {
    if (this.wanted) return;
    Object.assign(this.positions, changes);
    this.lesson.show(this.positions);
    this.reportAtRest();
  }

  reportAtRest() {
    this.stopTimer();
    this.timer = setTimeout(() => {
      if (this.root.matches(":active")) return this.reportAtRest();
      const values = this.fields.map(({ name, values }) => [name, values[this.positions[name]]]);
      this.send(this.key, values);
    }, REST_MS);
  }

  stopTimer() {
    clearTimeout(this.timer);
    this.timer = null;
  }

  send(lesson, values) {
    this.stopTimer();
    if (!this.root.isConnected) return;
    const id = (this.inFlight = Math.random().toString(36).slice(2));
    setTimeout(() => this.inFlight === id && (this.inFlight = null), WATCHDOG_MS);
    this.setStateValue("request", { id, lesson, values });
  }
}
