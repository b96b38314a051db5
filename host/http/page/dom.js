// Describes elements, and changes the document as little as it can to match. A string only ever becomes a text node.

/** @typedef {Record<string, string | number>} Style */
/** @typedef {Record<string, string | number | boolean | null | undefined | Style | ((event: any) => void)>} Props */
/** @typedef {{tag: string, props: Props, children: Array<Sketch | string>}} Sketch */
/** @typedef {Sketch | string | false | null | undefined} Child */
/** @typedef {Child | Child[]} Content */

const SVG_TAGS = new Set(["svg", "path"]);

/** @type {WeakMap<Node, Sketch>} */
const drawnFrom = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in `p.muted`.
 * @param {Props} [props] Attributes, `on…` handlers, `style`, and a `key` that identifies it among its siblings.
 * @param {...Content} content
 * @returns {Sketch}
 */
export function element(selector, props = {}, ...content) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props.class].filter(Boolean).join(" ") || null;
  const children = content.flat().flatMap((child) => (child ? [child] : []));
  return { tag, props: { key: selector, ...props, class: className }, children };
}

/**
 * Keeps focus, scroll, the selection and what is typed.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function draw(parent, children) {
  const selection = getSelection();
  const restoreSelection = selection && !selection.isCollapsed ? remember(selection) : null;
  patchChildren(parent, element("div", {}, children).children, [selection?.anchorNode, document.activeElement]);
  restoreSelection?.();
}

/**
 * A selection's end jumps when the text under it changes.
 * @param {Selection} selection
 */
function remember(selection) {
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  /** @type {(node: Node, offset: number) => number} */
  const within = (node, offset) => Math.min(offset, node.nodeValue?.length ?? node.childNodes.length);
  return () => {
    const hasMoved = selection.anchorOffset !== anchorOffset || selection.focusOffset !== focusOffset;
    const hasLeft = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
    if ((hasMoved || hasLeft) && anchorNode?.isConnected && focusNode?.isConnected) {
      selection.setBaseAndExtent(
        anchorNode,
        within(anchorNode, anchorOffset),
        focusNode,
        within(focusNode, focusOffset),
      );
    }
  };
}

/** @param {Sketch | string | undefined} sketch */
function identity(sketch) {
  return typeof sketch === "object" ? `${sketch.tag} ${sketch.props.key}` : "text";
}

/**
 * @param {Element} parent
 * @param {Array<Sketch | string>} sketches
 * @param {Array<Node | null | undefined>} inUse
 */
function patchChildren(parent, sketches, inUse) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = node instanceof Text ? "text" : drawnFrom.has(node) ? identity(drawnFrom.get(node)) : "foreign";
    spare.set(key, [...(spare.get(key) ?? []), node]);
  }
  const nodes = sketches.map((sketch) => patch(spare.get(identity(sketch))?.shift(), sketch, inUse));
  [...spare.values()].flat().forEach((node) => node.remove());

  // Moving a node takes its focus away, so the others move around it.
  const pinned = inUse.map((used) => nodes.find((node) => used && node.contains(used))).findLast(Boolean);
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node === pinned) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode | undefined} old
 * @param {Sketch | string} sketch
 * @param {Array<Node | null | undefined>} inUse
 * @returns {ChildNode}
 */
function patch(old, sketch, inUse) {
  if (typeof sketch === "string") {
    const text = old ?? new Text();
    if (text.nodeValue !== sketch) text.nodeValue = sketch;
    return text;
  }
  const node = /** @type {HTMLElement | SVGElement} */ (old ?? create(sketch.tag));
  const before = drawnFrom.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...sketch.props })) {
    if (before[name] !== sketch.props[name]) setProp(node, name, sketch.props[name]);
  }
  drawnFrom.set(node, sketch);
  patchChildren(node, sketch.children, inUse);
  if (node instanceof HTMLInputElement || node instanceof HTMLSelectElement) {
    const { value } = sketch.props;
    const mayBeAhead = node === document.activeElement && value === before.value;
    if (!mayBeAhead && node.value !== value) node.value = String(value);
  }
  return node;
}

/** @param {string} tag */
function create(tag) {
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
    // The Content-Security-Policy forbids the attribute.
    Object.entries(value ?? {}).forEach(([property, setting]) => node.style.setProperty(property, String(setting)));
  } else if (value === null || value === undefined || value === false) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, String(value));
  }
}
