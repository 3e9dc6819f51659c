// The table of levels, and the current level's diagnosis, state count chart and graph.

const LEVELS = new Map(play.levels.map((level) => [level.summary.level, { ...level, steps: [] }]));
play.levelNumbers.forEach((levelNumber, step) => LEVELS.get(levelNumber).steps.push(step));

// Where the two series are equal, the wide line shows through the gaps of the dashed one.
const CHART_SERIES = [
  { name: "states found", colour: "#4aa8ff", shape: "line", values: play.stateCounts, lineWidth: 5, dash: [] },
  { name: "frontier: states with an untried action", colour: "#ffb000", shape: "dashed",
    values: play.frontierSizes, lineWidth: 2, dash: [5, 5] },
].slice(0, play.hasActions ? 2 : 1);
const CHART_MARGINS = { left: 48, right: 12, top: 12, bottom: 24 };

function createActionBars({ actions, baseline_actions: baseline, outcomes }) {
  const getWidth = (count) => `${(100 * count) / Math.max(actions, baseline ?? 0, 1)}%`;
  return createElement("div", {},
    createElement("div", { className: "bar" }, ...OUTCOMES.map(({ key, colour }) =>
      createElement("i", { style: { background: colour, width: getWidth(outcomes[key]) } }))),
    createElement("div", { className: "bar baseline", style: { width: getWidth(baseline ?? 0) } }));
}

function renderLevelTable(seekToStep) {
  const predictionColumn = [["Correct predictions"], ({ predictions, correct_predictions: correct }) =>
    (predictions ? `${formatNumber(correct)} of ${formatNumber(predictions)}` : "–")];
  const columns = [
    [["Level"], ({ level }) => createElement("button", {}, String(level))],
    [["Result"], ({ won }) => (won ? "won" : "not won")],
    [["Actions"], ({ actions }) => formatNumber(actions)],
    [["Human"], ({ baseline_actions: baseline }) => (baseline ? formatNumber(baseline) : "–")],
    [["× human"], ({ actions, baseline_actions: baseline }) => (baseline ? (actions / baseline).toFixed(1) : "–")],
    ...OUTCOMES.map(({ key, name, colour }) =>
      [[createSwatch(colour), name], ({ outcomes }) => formatNumber(outcomes[key])]),
    [["States"], ({ states }) => formatNumber(states)],
    ...(HAS_PREDICTION_RESULTS ? [predictionColumn] : []),
    [["Actions; human baseline in white"], createActionBars],
  ];
  const table = getElement("levels");
  table.tHead.append(createElement("tr", {}, ...columns.map(([heading]) => createElement("th", {}, ...heading))));
  for (const level of LEVELS.values()) {
    level.row = createElement("tr", { onclick: () => seekToStep(level.summary.first_step) },
      ...columns.map(([, createCell]) => createElement("td", {}, createCell(level.summary))));
    table.tBodies[0].append(level.row);
  }
}

/** Returns conversions between an index into the level's `steps` and the chart's x. */
function createChartScale({ steps }) {
  const { left, right } = CHART_MARGINS;
  const stepWidth = (getElement("chart").clientWidth - left - right) / Math.max(steps.length - 1, 1);
  return {
    getX: (index) => left + index * stepWidth,
    getIndex: (x) => clamp(Math.round((x - left) / stepWidth), 0, steps.length - 1),
  };
}

function renderChart(level) {
  const { context, width, height } = resetCanvas(getElement("chart"));
  const { left, right, top, bottom } = CHART_MARGINS, { getX } = createChartScale(level), { steps } = level;
  const maximum = Math.max(level.summary.states, 1);
  const getY = (value) => height - bottom - (value / maximum) * (height - top - bottom);
  Object.assign(context, { fillStyle: "#a0a8b6", strokeStyle: "#343a46", textAlign: "right" });
  for (const value of new Set([0, Math.round(maximum / 2), maximum])) {
    context.fillText(formatNumber(value), left - 6, getY(value) + 4);
    context.strokeRect(left, getY(value), width - left - right, 0);
  }
  context.fillText(formatCount(level.summary.actions, "action"), width - right, height - 7);
  context.fillText("0", left + 3, height - 7);
  const stride = Math.ceil(steps.length / (2 * width));
  for (const { colour, values, lineWidth, dash } of CHART_SERIES) {
    context.beginPath();
    steps.forEach((step, index) => {
      if (index % stride === 0 || index === steps.length - 1) context.lineTo(getX(index), getY(values[step]));
    });
    context.setLineDash(dash);
    Object.assign(context, { strokeStyle: colour, lineWidth, lineJoin: "round" }).stroke();
  }
}

class LevelView {
  constructor(seekToStep) {
    this.graphView = new GraphView(getElement("graph"), (node) =>
      this.selectNode(node === this.graphView.ringNodes.selected ? NO_NODE : node));
    renderLevelTable(seekToStep);
    renderLegend("chart-legend", CHART_SERIES);
    renderLegend("graph-legend", [...Object.values(NODE_STYLES), ...Object.values(RING_STYLES)]);
    getElement("deselect").onclick = () => this.selectNode(NO_NODE);
    getElement("first-visit").onclick = () => {
      seekToStep(this.level.discoverySteps[this.displayedNode]);
      getElement("player").scrollIntoView();
    };
    getElement("chart").onclick = ({ offsetX }) =>
      seekToStep(this.level.steps[createChartScale(this.level).getIndex(offsetX)]);
  }

  /** Shows the level of `step`, and marks that step in the chart and the graph. */
  async render(step) {
    const level = LEVELS.get(play.levelNumbers[step]);
    if (level !== this.level) {
      this.level?.row.classList.remove("current");
      this.level = level;
      level.row.classList.add("current");
      getElement("level-title").textContent = `Level ${level.summary.level}`;
      getElement("diagnosis").textContent = level.diagnosis;
      renderChart(level);
      this.graphView.setLevel(level);
    }
    getElement("chart-cursor").style.left = `${createChartScale(level).getX(level.steps.indexOf(step))}px`;
    this.graphView.updateRings({ current: play.nodes[step] });
    // A terminal frame has no node, so the preview keeps the state before it.
    this.latestNode = play.nodes[level.steps.findLast((s) => s <= step && play.nodes[s] !== NO_NODE)] ?? 0;
    await this.renderNodePreview();
  }

  /** Selects `node`. With NO_NODE, the preview follows the player again. */
  selectNode(node) {
    this.graphView.updateRings({ selected: node });
    return this.renderNodePreview();
  }

  async renderNodePreview() {
    const { level } = this, { selected } = this.graphView.ringNodes;
    const node = selected === NO_NODE ? this.latestNode : selected, firstStep = level.discoverySteps[node];
    this.displayedNode = node;
    getElement("deselect").hidden = selected === NO_NODE;
    getElement("node-panel").hidden = firstStep === undefined;
    if (firstStep === undefined) return;
    const frame = await readStepFrame(firstStep);
    if (this.displayedNode !== node || this.level !== level) return;
    new FrameView(getElement("node"), frame);
    const visitCount = level.steps.filter((step) => play.nodes[step] === node).length;
    getElement("node-caption").textContent =
      `State ${node}: first seen at step ${formatNumber(firstStep)}, ${formatCount(visitCount, "visit")}.`;
  }

  handleResize() {
    if (!this.level) return;
    renderChart(this.level);
    this.graphView.render();
  }
}
