// Building and updating elements. A string only ever becomes a text node or an attribute's value.

const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** Characters that reverse the text after them could disguise what a person approves. */
const visible = (text) => text.replace(REORDERING, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

const present = (child) => child !== null && child !== undefined && child !== false && child !== "";

const nodes = (children) =>
  children.flat(Infinity).filter(present).map((it) => (it instanceof Node ? it : visible(String(it))));

function build(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** `h("a.button", {href}, "text", child)`. The attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/** Like `fill`, but what has not changed stays, with its focus and selection. */
export function update(parent, ...children) {
  const fresh = parent.cloneNode(false);
  fill(fresh, children);
  if (fresh.childNodes.length === parent.childNodes.length) patch(parent, fresh);
  else parent.replaceChildren(...fresh.childNodes);
}

/** Makes the children of `parent` those of `items`, each of which keeps its element. */
export function reconcile(parent, items, keyOf, render) {
  const keys = new Set(items.map(keyOf));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (keys.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const fresh = render(item);
    fresh.dataset.key = keyOf(item);
    const element = kept.has(keyOf(item)) ? patch(kept.get(keyOf(item)), fresh) : fresh;
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
  });
}

// An equal button keeps its old listener, so whatever that depends on must show in its attributes.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  const alike = old.childNodes.length === fresh.childNodes.length;
  if (alike && old.cloneNode(false).isEqualNode(fresh.cloneNode(false))) {
    [...fresh.childNodes].forEach((child, index) => patch(old.childNodes[index], child));
    return old;
  }
  const focused = old.contains(document.activeElement);
  old.replaceWith(fresh);
  if (focused) (fresh.querySelector("button, a") ?? fresh).focus({ preventScroll: true });
  return fresh;
}
