// One step: its action, the frames before and after, the prediction, and the overlay controls.

const ACTION_NAMES = ["RESET", "ACTION1 (up)", "ACTION2 (down)", "ACTION3 (left)", "ACTION4 (right)",
  "ACTION5 (interact)", "ACTION6 (click)", "ACTION7 (undo)"];
const CLICK = 6;
const OVERLAYS = [
  { id: "mask", key: "m", name: "Mask", isDefault: true, shape: "fill",
    description: "pixels ignored in states and predictions, such as a step counter" },
  { id: "changes", key: "d", name: "Changes", isDefault: true, shape: "outline",
    description: "unmasked pixels that the action changed, on the actual frame" },
  { id: "errors", key: "e", name: "Prediction errors", isDefault: true, shape: "outline",
    description: "unmasked pixels that were predicted wrongly, on the predicted frame" },
  { id: "click", key: "c", name: "Click", isDefault: true, shape: "ring",
    description: "the clicked pixel is at the centre of the ring" },
  { id: "objects", key: "o", name: "Objects", isDefault: true, shape: "outline",
    description: "bounding boxes of the objects that the agent tracks" },
  { id: "segments", key: "s", name: "Segments", isDefault: false, shape: "outline",
    description: "connected regions of one colour; each is one click target" },
  { id: "tiers", key: "t", name: "Click tiers", isDefault: false, shape: "fill",
    description: "how much each segment resembles a button; tier 0 is the most likely" },
];

const isOverlayEnabled = (id) => getElement(`show-${id}`).checked;

function describeState(step) {
  const terminalState = { WIN: "game won", GAME_OVER: "game over" }[play.gameStates[step]];
  return `level ${play.levelNumbers[step]}, ${terminalState ?? `state ${play.nodes[step]}`}`;
}

function describeAction(action, frame) {
  if (!action) return "action not recorded";
  const [id, x, y] = action;
  if (id !== CLICK) return ACTION_NAMES[id];
  const pixel = getPixel(frame, x, y);
  return `${ACTION_NAMES[id]} at (${x}, ${y})${pixel === undefined ? "" : `, colour ${getColour(pixel)}`}`;
}

function describeChanges(step, { unmaskedCount, maskedCount }) {
  const total = `${formatCount(unmaskedCount + maskedCount, "pixel")} changed`;
  // Outcomes use the level's final mask, which can cover more than the mask at this step.
  if (unmaskedCount && play.outcomes[step] === "no_effect" && play.nodes[step] >= 0) {
    return `${total}, all masked by the end of this level, so the state is the same`;
  }
  if (!maskedCount) return total;
  return `${total}, ${unmaskedCount ? formatNumber(maskedCount) : "all"} masked and ignored`;
}

function describePrediction(step, errors) {
  if (!errors) return "not compared, as the level ended or the reply was lost";
  const result = play.predictionResults[step]
    ? "correct" : `wrong in ${formatCount(errors.unmaskedCount, "pixel")}`;
  return errors.maskedCount
    ? `${result}, ignoring a difference in ${formatCount(errors.maskedCount, "masked pixel")}` : result;
}

class StepView {
  /** `onOverlayChange` is called when the user toggles an overlay. */
  constructor(onOverlayChange) {
    this.frames = {};
    this.pointer = null;
    getElement("overlays").append(...OVERLAYS.map(({ id, key, name, isDefault, shape, description }) =>
      createElement("div", {},
        createElement("label", {},
          createElement("input",
            { type: "checkbox", id: `show-${id}`, checked: isDefault, onchange: onOverlayChange }),
          createSwatch(OVERLAY_COLOURS[id] ?? TIERS[0].colour, shape), `${name} `,
          createElement("kbd", {}, key.toUpperCase())),
        createElement("em", { id: `${id}-status` }),
        createElement("div", { className: "muted" }, description))));
    renderLegend("tier-legend", TIERS);
    renderLegend("outcome-legend", OUTCOMES);
    renderLegend("colour-legend", play.palette.map((colour, index) => ({ name: String(index), colour })));
    for (const id of ["before", "predicted", "after"]) {
      getElement(id).onpointermove = ({ offsetX, offsetY }) => this.setPointer({ id, offsetX, offsetY });
      getElement(id).onpointerleave = () => this.setPointer(null);
    }
  }

  /** Draws `step`. `after` is null for the last step, which has no action. */
  render(step, before, after, details) {
    const predicted = details.predicted && fillRectangles(before, details.predicted);
    const isSameLevel = play.levelNumbers[step] === play.levelNumbers[step + 1];
    const changes = after && isSameLevel ? compareFrames(after, before) : null;
    const errors = play.predictionResults[step] === null ? null : compareFrames(after, predicted);
    this.frames = { before, predicted, after };
    getElement("after-panel").hidden = !after;
    getElement("predicted-panel").hidden = !after || !play.standardKeys.includes("predicted");
    getElement("end-panel").hidden = Boolean(after);
    this.renderDecision(step, details);
    this.renderBefore(step, details);
    if (after) this.renderPrediction(step, errors);
    if (after) this.renderAfter(step, changes, details);
    this.renderOverlayStatus(changes, errors, details);
    this.renderPixelReadout();
  }

  renderDecision(step, { action, reason }) {
    const outcome = OUTCOMES.find(({ key }) => key === play.outcomes[step]);
    const description = outcome ? describeAction(action, this.frames.before) : "end of the recording";
    getElement("action").textContent = `Step ${formatNumber(step)}: ${description}`;
    Object.assign(getElement("outcome"), { textContent: outcome?.name ?? "", title: outcome?.description ?? "" });
    getElement("outcome").style.background = outcome?.colour;
    getElement("reason").textContent = reason ?? "";
  }

  /** Draws the frame of the canvas `id`, with the mask if that overlay is enabled. */
  drawFrame(id) {
    const view = new FrameView(getElement(id), this.frames[id]);
    if (isOverlayEnabled("mask")) view.drawMask();
    return view;
  }

  renderBefore(step, { action, objects }) {
    const view = this.drawFrame("before");
    if (isOverlayEnabled("tiers")) view.drawTiers();
    if (isOverlayEnabled("segments")) view.drawSegments();
    if (isOverlayEnabled("objects")) view.drawObjects(objects ?? []);
    if (isOverlayEnabled("click") && action?.[0] === CLICK) view.drawClick(action[1], action[2]);
    const title = step < LAST_STEP ? "Before" : "Final frame";
    getElement("before-caption").textContent = `${title}: ${describeState(step)}`;
  }

  renderPrediction(step, errors) {
    if (!this.frames.predicted) {
      const { context, width } = resetCanvas(getElement("predicted"));
      Object.assign(context, { fillStyle: "#a0a8b6", textAlign: "center", font: "13px system-ui, sans-serif" });
      context.fillText("The agent noted no prediction here", width / 2, width / 2);
      getElement("predicted-caption").textContent = "No prediction";
      return;
    }
    const view = this.drawFrame("predicted");
    if (errors && isOverlayEnabled("errors")) view.drawBoundaries(errors.unmasked, OVERLAY_COLOURS.errors, 2);
    getElement("predicted-caption").textContent = `Predicted: ${describePrediction(step, errors)}`;
  }

  renderAfter(step, changes, { frameCount, animation }) {
    const view = this.drawFrame("after");
    if (changes && isOverlayEnabled("changes")) view.drawBoundaries(changes.unmasked, OVERLAY_COLOURS.changes, 1.5);
    getElement("after-caption").textContent =
      `Actual: ${describeState(step + 1)}; ${changes ? describeChanges(step, changes) : "the level changed"}`;
    Object.assign(getElement("animate"), {
      hidden: !frameCount,
      disabled: !animation?.length,
      textContent: animation?.length ? `Play ${frameCount} frames` : `${frameCount} frames, omitted for size`,
    });
  }

  /** Marks each overlay that has nothing to draw at this step. */
  renderOverlayStatus(changes, errors, { action, objects }) {
    const hasContent = {
      mask: this.frames.before.pixels.some(isMasked),
      changes: changes?.unmaskedCount,
      errors: errors?.unmaskedCount,
      click: action?.[0] === CLICK,
      objects: objects?.length,
    };
    const noteKeys = { errors: "predicted", objects: "objects" };
    for (const [id, isPresent] of Object.entries(hasContent)) {
      const isNeverNoted = id in noteKeys && !play.standardKeys.includes(noteKeys[id]);
      getElement(`${id}-status`).textContent =
        isPresent ? "" : isNeverNoted ? "not noted by this agent" : "none at this step";
    }
  }

  setPointer(pointer) {
    this.pointer = pointer;
    this.renderPixelReadout();
  }

  renderPixelReadout() {
    const frame = this.frames[this.pointer?.id];
    let text = "Point at a frame to read a pixel.";
    if (frame) {
      const { id, offsetX, offsetY } = this.pointer;
      const cellSize = getElement(id).clientWidth / Math.max(frame.width, frame.height);
      const x = Math.floor(offsetX / cellSize), y = Math.floor(offsetY / cellSize);
      const pixel = getPixel(frame, x, y);
      if (pixel !== undefined) {
        const tier = id === "predicted" ? "" : `, tier ${getTier(pixel)}`;
        text = `(${x}, ${y}): colour ${getColour(pixel)}${isMasked(pixel) ? ", masked" : tier}`;
      }
    }
    getElement("pixel").textContent = text;
  }
}
