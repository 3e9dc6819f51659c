// A level's state graph, with one column per distance from the start, and pan, zoom and selection.

const NO_NODE = -1;
const NODE_STYLES = {
  start: { name: "start", colour: "#ffffff" },
  plain: { name: "state", colour: "#4aa8ff" },
  death: { name: "died from here", colour: "#ff5c52" },
  winning: { name: "won from here", colour: "#4fcc30" },
};
const RING_STYLES = {
  current: { name: "state at this step", colour: "#ffffff", shape: "ring" },
  selected: { name: "selected state", colour: "#ff7bcc", shape: "ring" },
};
const GRAPH_MARGIN = 12;
const SELECTION_RADIUS = 20;
const MAX_CLICK_DRAG_DISTANCE = 5;
/** With more visible nodes than this, edges are sampled, since drawing all takes seconds. */
const MAX_NODES_WITH_ALL_EDGES = 2500;

/** Returns each node's [x, y] in 0 to 1. Breadth-first order keeps children near their parents. */
function computeLayout(successors) {
  const depths = new Array(successors.length), columns = [];
  for (let root = 0; root < successors.length; root++) {
    if (depths[root] !== undefined) continue;
    depths[root] = 0;
    const queue = [root];
    for (const node of queue) {
      (columns[depths[node]] ??= []).push(node);
      for (const successor of successors[node]) {
        if (depths[successor] !== undefined) continue;
        depths[successor] = depths[node] + 1;
        queue.push(successor);
      }
    }
  }
  const maxColumnLength = columns.reduce((maximum, column) => Math.max(maximum, column.length), 4);
  const layout = new Array(successors.length);
  columns.forEach((column, depth) => column.forEach((node, row) => {
    const columnHeight = Math.sqrt(column.length / maxColumnLength);
    layout[node] = [(depth + 0.5) / columns.length, 0.5 + ((row + 0.5) / column.length - 0.5) * columnHeight];
  }));
  return layout;
}

class GraphView {
  /** `onNodeClick` receives the clicked node, or NO_NODE for a click on the background. */
  constructor(canvas, onNodeClick) {
    this.canvas = canvas;
    let dragDistance = 0;
    canvas.onpointerdown = (event) => {
      dragDistance = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = ({ buttons, movementX, movementY }) => {
      if (!buttons) return;
      dragDistance += Math.abs(movementX) + Math.abs(movementY);
      this.setViewport(this.zoom, this.left + movementX, this.top + movementY);
    };
    canvas.onclick = ({ offsetX, offsetY }) => {
      if (dragDistance < MAX_CLICK_DRAG_DISTANCE) onNodeClick(this.findNearestNode(offsetX, offsetY));
    };
    canvas.ondblclick = () => this.setViewport(1, 0, 0);
    canvas.addEventListener("wheel", (event) => {
      const zoom = Math.max(1, this.zoom * Math.exp(-Math.sign(event.deltaY) / 4));
      if (zoom === this.zoom) return; // at minimum zoom the wheel scrolls the page
      event.preventDefault();
      const { offsetX: x, offsetY: y } = event, factor = zoom / this.zoom;
      this.setViewport(zoom, x - (x - this.left) * factor, y - (y - this.top) * factor);
    }, { passive: false });
  }

  setLevel(level) {
    level.layout ??= computeLayout(level.successors);
    Object.assign(this, { level, zoom: 1, left: 0, top: 0, ringNodes: { current: NO_NODE, selected: NO_NODE } });
    this.render();
  }

  setViewport(zoom, left, top) {
    Object.assign(this, { zoom, left, top });
    cancelAnimationFrame(this.animationRequest);
    this.animationRequest = requestAnimationFrame(() => this.render());
  }

  /** Returns the [x, y] of `node` in CSS pixels. */
  getPosition(node) {
    const [x, y] = this.level.layout[node];
    return [
      this.left + this.zoom * (GRAPH_MARGIN + x * (this.width - 2 * GRAPH_MARGIN)),
      this.top + this.zoom * (GRAPH_MARGIN + y * (this.height - 2 * GRAPH_MARGIN)),
    ];
  }

  render() {
    const { context, width, height } = resetCanvas(this.canvas);
    const { successors, deathNodes, winningNode } = this.level;
    Object.assign(this, { width, height });
    const positions = successors.map((_, node) => this.getPosition(node));
    const isVisible = positions.map(([x, y]) => x >= 0 && x <= width && y >= 0 && y <= height);
    const visibleCount = isVisible.filter(Boolean).length;
    const stride = Math.ceil(visibleCount / MAX_NODES_WITH_ALL_EDGES) || 1;
    context.strokeStyle = `rgb(160 168 182 / ${visibleCount > 300 ? 0.2 : 0.45})`;
    for (let node = 0; node < successors.length; node += stride) {
      for (const successor of successors[node]) {
        if (!isVisible[node] && !isVisible[successor]) continue;
        context.beginPath();
        context.moveTo(...positions[node]);
        context.lineTo(...positions[successor]);
        context.stroke();
      }
    }
    const drawNode = (node, { colour }, radius) => {
      if (!isVisible[node]) return;
      const [x, y] = positions[node];
      context.fillStyle = colour;
      if (radius <= 1) return context.fillRect(x - 1, y - 1, 2, 2);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    };
    const radius = clamp(50 / Math.sqrt(visibleCount), 1, 5);
    positions.forEach((_, node) => drawNode(node, NODE_STYLES.plain, radius));
    deathNodes.forEach((node) => drawNode(node, NODE_STYLES.death, radius));
    drawNode(0, NODE_STYLES.start, 5);
    drawNode(winningNode, NODE_STYLES.winning, 5);
    this.updateRings();
  }

  /** Positions the rings, after applying `ringNodes`, which may set `current` and `selected`. */
  updateRings(ringNodes = {}) {
    for (const [name, node] of Object.entries(Object.assign(this.ringNodes, ringNodes))) {
      const ring = getElement(`${name}-node`);
      ring.hidden = node === NO_NODE;
      if (ring.hidden) continue;
      const [x, y] = this.getPosition(node);
      Object.assign(ring.style, { left: `${x}px`, top: `${y}px`, color: RING_STYLES[name].colour });
    }
  }

  /** Returns the nearest node within SELECTION_RADIUS of (x, y), or NO_NODE. */
  findNearestNode(x, y) {
    let nearestNode = NO_NODE, nearestDistance = SELECTION_RADIUS;
    this.level.layout.forEach((_, node) => {
      const [nodeX, nodeY] = this.getPosition(node), distance = Math.hypot(nodeX - x, nodeY - y);
      if (distance < nearestDistance) [nearestNode, nearestDistance] = [node, distance];
    });
    return nearestNode;
  }
}
