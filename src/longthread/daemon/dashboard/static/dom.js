// The only place that makes elements. A string can become a text node or an inert attribute, and nothing else.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "rect", "circle", "text"]);
const UNSAFE_TAGS = /^(script|style|iframe|object|embed|link|meta|base)$/i;
const UNSAFE_ATTRIBUTES = /^(on|src|action|formaction|ping|xlink|style)/i;
const OWN_STATE = new Set(["open", "aria-disabled"]); // a redraw leaves these alone
const handlers = new WeakMap();

/** h("a.button.primary", { href: "#/", onclick() {} }, "text", node, [more]). Null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (UNSAFE_TAGS.test(tag)) throw new Error(`<${tag}> is not allowed`);
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const events = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on") && typeof value === "function") events[name.slice(2)] = value;
    else if (name === "class") classes.push(value);
    else if (name === "style" && typeof value === "object") Object.assign(node.style, value);
    else if (UNSAFE_ATTRIBUTES.test(name) || (/^href$/i.test(name) && !String(value).startsWith("#")))
      throw new Error(`${name} is not allowed`);
    else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  if (classes.length) node.setAttribute("class", classes.join(" "));
  listen(node, events);
  node.append(...nodesOf(children));
  return node;
}

/**
 * Make the parent's children look like these, keeping the nodes that are there, and with them focus, scroll, selection,
 * open <details> and whatever has been typed. Give list items a `key`. `form.reset()` drops what was typed.
 */
export function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = nodesOf(children).map((wanted) => {
    const present = spare.get(identity(wanted))?.shift();
    return present ? update(present, wanted) : wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (OWN_STATE.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = wanted.style.cssText;
    else node.setAttribute(name, value);
  }
  listen(node, handlers.get(wanted));
  const { value, checked } = wanted;
  patch(node, [...wanted.childNodes]);
  // Once the user has touched these controls, they no longer follow their attributes.
  if (node.nodeName === "SELECT" && node.value !== value) node.value = value;
  if (node.type === "checkbox") node.checked = checked;
  return node;
}

function identity(node) {
  return [node.nodeName, node.getAttribute?.("key") ?? node.classList?.[0]].join(" ");
}

function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

function listen(node, events) {
  handlers.set(node, events);
  for (const type in events) node.addEventListener(type, dispatch);
}

function dispatch(event) {
  handlers.get(event.currentTarget)[event.type]?.(event);
}
