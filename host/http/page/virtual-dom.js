// Updates the document in place to match a description of it, so that a refresh keeps the focus, the selection and
// typed text. docs/performance.md compares this with rebuilding the document. A string always becomes a text node,
// never markup.

/** @typedef {Record<string, string | number>} Style */
/** @typedef {Record<string, string | number | boolean | null | undefined | Style | ((event: any) => void)>} Props */
/** @typedef {{tag: string, props: Props, children: Array<VirtualElement | string>}} VirtualElement */
/** @typedef {VirtualElement | string | false | null | undefined} Child A falsy child is left out. */
/** @typedef {Child | Child[]} Content */

const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, VirtualElement>} */
const renderedFrom = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in `p.muted`.
 * @param {Props} [props] Attributes, `on…` handlers, `style`, and a `key` that is unique among siblings.
 * @param {...Content} content
 * @returns {VirtualElement}
 */
export function element(selector, props = {}, ...content) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props.class].filter(Boolean).join(" ") || null;
  const children = [];
  for (const child of content.flat()) {
    if (child) children.push(child);
  }
  return { tag, props: { key: selector, ...props, class: className }, children };
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, children) {
  const selection = getSelection();
  const restoreSelection = selection && !selection.isCollapsed ? saveSelection(selection) : null;
  // The focus is last, because it matters more when only one of the two nodes can stay in place.
  const nodesInUse = [selection?.anchorNode, document.activeElement];
  patchChildren(parent, element("div", {}, children).children, nodesInUse);
  restoreSelection?.();
}

/**
 * The browser moves the ends of a selection when the selected text changes. The returned function moves them back.
 * @param {Selection} selection
 */
function saveSelection(selection) {
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  /** @type {(node: Node, offset: number) => number} */
  const clamp = (node, offset) => Math.min(offset, node.nodeValue?.length ?? node.childNodes.length);
  return () => {
    const hasSameOffsets = selection.anchorOffset === anchorOffset && selection.focusOffset === focusOffset;
    const hasSameNodes = selection.anchorNode === anchorNode && selection.focusNode === focusNode;
    if (hasSameOffsets && hasSameNodes) return;
    if (!anchorNode?.isConnected || !focusNode?.isConnected) return;
    selection.setBaseAndExtent(anchorNode, clamp(anchorNode, anchorOffset), focusNode, clamp(focusNode, focusOffset));
  };
}

/**
 * A node is reused only for a child that has the same key.
 * @param {VirtualElement | string} child
 */
function keyOfChild(child) {
  return typeof child === "string" ? "text" : `${child.tag} ${child.props.key}`;
}

/** @param {Node} node */
function keyOfNode(node) {
  if (node instanceof Text) return "text";
  const source = renderedFrom.get(node);
  return source ? keyOfChild(source) : "foreign";
}

/**
 * @param {Element} parent
 * @param {Array<VirtualElement | string>} children
 * @param {Array<Node | null | undefined>} nodesInUse
 */
function patchChildren(parent, children, nodesInUse) {
  const unusedNodes = Map.groupBy([...parent.childNodes], keyOfNode);
  const nodes = [];
  for (const child of children) {
    const reusable = unusedNodes.get(keyOfChild(child))?.shift();
    nodes.push(patchNode(reusable, child, nodesInUse));
  }
  for (const node of [...unusedNodes.values()].flat()) node.remove();

  // Moving a node takes its focus away, so the node in use stays in place and its siblings move around it.
  let pinned;
  for (const inUse of nodesInUse) {
    if (inUse) pinned = nodes.find((node) => node.contains(inUse)) ?? pinned;
  }
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node === pinned) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode | undefined} reusable
 * @param {VirtualElement | string} child
 * @param {Array<Node | null | undefined>} nodesInUse
 * @returns {ChildNode}
 */
function patchNode(reusable, child, nodesInUse) {
  if (typeof child === "string") {
    const text = reusable ?? new Text();
    if (text.nodeValue !== child) text.nodeValue = child;
    return text;
  }
  const node = /** @type {HTMLElement | SVGElement} */ (reusable ?? createElement(child.tag));
  const oldProps = renderedFrom.get(node)?.props ?? {};
  for (const name of Object.keys({ ...oldProps, ...child.props })) {
    if (oldProps[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  renderedFrom.set(node, child);
  patchChildren(node, child.children, nodesInUse);
  if (node instanceof HTMLInputElement || node instanceof HTMLSelectElement) {
    const { value } = child.props;
    // A focused field may hold input that is newer than the value being rendered.
    const mayHaveNewerInput = node === document.activeElement && value === oldProps.value;
    if (!mayHaveNewerInput && node.value !== value) node.value = String(value);
  }
  return node;
}

/** @param {string} tag */
function createElement(tag) {
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/**
 * @param {HTMLElement | SVGElement} node
 * @param {string} name
 * @param {Props[string]} value
 */
function setProp(node, name, value) {
  if (name === "key") return;
  if (name.startsWith("on")) {
    Reflect.set(node, name, value ?? null);
  } else if (name === "style") {
    // The Content-Security-Policy forbids the `style` attribute, but allows setting each property.
    for (const [property, setting] of Object.entries(value ?? {})) node.style.setProperty(property, String(setting));
  } else if (value === null || value === undefined || value === false) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, String(value));
  }
}
