// What the components have in common.

/** Make an element. Strings become text nodes, so no name is ever read as HTML. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const mounted = new WeakMap();

/** Streamlit calls a component again for each new `data`. Keep one view, and update it. */
export function keptView(parent, make) {
  if (!mounted.get(parent)?.root.isConnected) {
    const view = make();
    parent.replaceChildren(view.root);
    mounted.set(parent, view);
  }
  return mounted.get(parent);
}

const REPORT_MS = 400; // a pause this long writes a state to the URL

/** Keeps a state that changes in the browser in step with the URL, which the server writes. */
export class Reporter {
  constructor(root, name) {
    Object.assign(this, { root, name, unanswered: [] });
  }

  report(state) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = null;
      this.unanswered.push(JSON.stringify(state));
      // The time makes it a change even if the Back button has undone the same report.
      if (this.root.isConnected) this.setStateValue(this.name, { state, at: Date.now() });
    }, REPORT_MS);
  }

  /** Say whether the server's state is news, such as a followed link, and not an echo. */
  isNews(state, setStateValue) {
    this.setStateValue = setStateValue;
    const text = JSON.stringify(state);
    const echoes = this.unanswered.splice(0, this.unanswered.indexOf(text) + 1);
    const hasChanged = text !== this.heard;
    this.heard = text;
    return hasChanged && !echoes.length && !this.timer;
  }
}

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** Call `redraw` when the element's width or the theme changes, and `remove` once it is gone. */
export function watchLook(root, redraw, remove) {
  let width = null;
  const observer = new ResizeObserver(() => {
    if (!root.isConnected) {
      observer.disconnect();
      remove();
    } else if (root.clientWidth && root.clientWidth !== width) {
      if (width !== null) redraw();
      width = root.clientWidth;
    }
  });
  observer.observe(root);
  // page.css gives the text colour a transition, only so that a change of theme ends in an event.
  root.addEventListener("transitionend", (event) => event.target === root && redraw());
}

export function theme(root) {
  const style = getComputedStyle(root);
  const read = (name) => style.getPropertyValue(name).trim();
  return { ink: read("--st-text-color"), paper: read("--st-background-color"), font: style.fontFamily };
}
