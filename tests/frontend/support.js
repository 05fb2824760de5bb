import { Window } from "happy-dom";

/** Give the modules a fresh document, as a browser would. */
export function openWindow() {
  const window = new Window({ url: "http://127.0.0.1/" });
  const { document, location, XMLSerializer, ResizeObserver } = window;
  const addEventListener = window.addEventListener.bind(window);
  const getComputedStyle = window.getComputedStyle.bind(window);
  const matchMedia = window.matchMedia.bind(window);
  Object.assign(document, { fonts: { ready: Promise.resolve() } });
  Object.assign(globalThis, { document, location, XMLSerializer, ResizeObserver, addEventListener, getComputedStyle, matchMedia, devicePixelRatio: 1 });
  return { fire: (kind) => window.dispatchEvent(new window.Event(kind)) };
}

export const settle = () => new Promise((resolve) => setTimeout(resolve));

export const SCALES = [
  { name: "lam", values: ["0", "0.5", "1", "inf"], numbers: [0, 0.5, 1, null], texts: ["0", "0.5", "1", "∞"] },
  { name: "tau", values: ["0", "0.1", "inf"], numbers: [0, 0.1, 0.4], texts: ["0", "0.1", "0.4"] },
  { name: "edges", values: ["0.6667", "1"], numbers: [2, 3], texts: ["2 of 3", "3 of 3"] },
].map((scale) => ({ label: scale.name, help: "", ends: [], disabled: false, ...scale }));
export const USUAL = { form: "lam", value: "1", edges: "1" };
