// Navigation, playback, keyboard shortcuts and page start-up.

const ANIMATION_FRAME_MILLISECONDS = 40;
const STRIP_LABEL_HEIGHT = 14;
const CARET_KEYS = ["arrowleft", "arrowright", "home", "end"];
const BELIEF_STEPS = new Set(Object.values(play.beliefSteps).flat());
const JUMP_TARGETS = [
  ...OUTCOMES.map(({ key, name }) => ({ name, matchesStep: (step) => play.outcomes[step] === key })),
  { name: "wrong prediction", matchesStep: (step) => play.predictionResults[step] === false },
  { name: "goal or rule note", matchesStep: (step) => BELIEF_STEPS.has(step) },
].filter(({ matchesStep }) => play.outcomes.some((_, step) => matchesStep(step)));

let currentStep = 0;
let renderCount = 0; // an asynchronous render is abandoned once a later one has started
let playbackToken = null; // identifies the running playback loop; null while paused
let isEditingStepInput = false;
let addressUpdateTimer;

const waitMilliseconds = (duration) => new Promise((resolve) => setTimeout(resolve, duration));

function showStep(step) {
  currentStep = clamp(Math.trunc(step) || 0, 0, LAST_STEP);
  getElement("scrubber").value = getElement("step-input").value = currentStep;
  getElement("step-link").href = `#step=${currentStep}`;
  getElement("status").textContent = "";
  return renderCurrentStep();
}

/** Navigation by the user, which pauses playback. */
function seekToStep(step) {
  const rendering = showStep(step);
  pausePlayback();
  return rendering;
}

async function renderCurrentStep() {
  const renderId = ++renderCount, step = currentStep;
  const [before, after, details, notes] = await Promise.all([
    readStepFrame(step), step < LAST_STEP ? readStepFrame(step + 1) : null, readDetails(step), readNotes(step),
  ]);
  if (renderId !== renderCount) return;
  stepView.render(step, before, after, details);
  notesView.render(step, notes, details.objects);
  await levelView.render(step);
  if (renderId === renderCount) document.body.dataset.step = step;
}

/** Puts the current step in the address. Debounced, as browsers limit calls of replaceState. */
function scheduleAddressUpdate() {
  clearTimeout(addressUpdateTimer);
  addressUpdateTimer = setTimeout(() => history.replaceState(null, "", `#step=${currentStep}`), 200);
}

function getStepFromAddress(url = location.href) {
  return Number(new URLSearchParams(new URL(url).hash.slice(1)).get("step"));
}

function pausePlayback() {
  playbackToken = null;
  getElement("play").textContent = "Play";
  scheduleAddressUpdate();
}

async function togglePlayback() {
  if (playbackToken) return pausePlayback();
  const token = (playbackToken = Symbol());
  getElement("play").textContent = "Pause";
  if (currentStep === LAST_STEP) await showStep(0);
  while (playbackToken === token) {
    if (currentStep === LAST_STEP) return pausePlayback();
    await Promise.all([showStep(currentStep + 1), waitMilliseconds(1000 / getElement("speed").value)]);
  }
}

async function playAnimation() {
  pausePlayback();
  const renderId = ++renderCount;
  for (const frameIndex of (await readDetails(currentStep)).animation ?? []) {
    const frame = await readAnimationFrame(frameIndex);
    if (renderId !== renderCount) return;
    new FrameView(getElement("after"), frame);
    await waitMilliseconds(ANIMATION_FRAME_MILLISECONDS);
  }
  if (renderId === renderCount) await renderCurrentStep();
}

/** Seeks to the nearest step in `direction` (1 or -1) that matches the selected jump target. */
function jumpToTarget(direction) {
  const target = JUMP_TARGETS[getElement("jump-target").selectedIndex];
  for (let step = currentStep + direction; step >= 0 && step < LAST_STEP; step += direction) {
    if (target.matchesStep(step)) return seekToStep(step);
  }
  pausePlayback();
  getElement("status").textContent = `No match ${direction > 0 ? "after" : "before"} this step.`;
}

function jumpToLevel(direction) {
  return seekToStep(direction > 0
    ? LEVEL_START_STEPS.find((step) => step > currentStep) ?? LAST_STEP
    : LEVEL_START_STEPS.findLast((step) => step < currentStep) ?? 0);
}

/** Draws the share of each outcome along the play, and the start of each level. */
function renderOutcomeStrip() {
  const { context, width, height } = resetCanvas(getElement("strip"));
  for (let x = 0; LAST_STEP && x < width; x++) {
    const start = Math.floor((x * LAST_STEP) / width);
    const outcomes = play.outcomes.slice(start, Math.max(start + 1, Math.floor(((x + 1) * LAST_STEP) / width)));
    let y = STRIP_LABEL_HEIGHT;
    for (const { key, colour } of OUTCOMES) {
      const share = outcomes.filter((outcome) => outcome === key).length / outcomes.length;
      const barHeight = share * (height - STRIP_LABEL_HEIGHT);
      context.fillStyle = colour;
      context.fillRect(x, y, 1, barHeight);
      y += barHeight;
    }
  }
  context.fillStyle = "#e8ebf0";
  for (const step of LEVEL_START_STEPS) {
    const x = (step / Math.max(LAST_STEP, 1)) * (width - 1);
    context.clearRect(x, 0, 30, STRIP_LABEL_HEIGHT);
    context.fillRect(x, 0, 1, height);
    context.fillText(`L${play.levelNumbers[step]}`, x + 3, 10);
  }
}

function handleKeyDown(event) {
  const { target, shiftKey } = event, key = event.key.toLowerCase();
  const stepInput = getElement("step-input");
  if (target === stepInput && (key === "enter" || key === "escape")) {
    if (key === "escape") stepInput.value = currentStep;
    return stepInput.blur();
  }
  // Shortcuts also work while a menu or the step input has focus, except for these native keys.
  const movesCaret = target === stepInput && isEditingStepInput && CARET_KEYS.includes(key);
  const activatesControl = key === " " && target.matches("button, summary, input[type=checkbox]");
  const isBrowserShortcut = event.ctrlKey || event.metaKey || (event.altKey && key.length > 1);
  if (movesCaret || activatesControl || isBrowserShortcut) return;
  const stride = shiftKey ? 10 : 1;
  const command = new Map([
    ...OVERLAYS.map((overlay) => [overlay.key, () => getElement(`show-${overlay.id}`).click()]),
    ["arrowleft", () => seekToStep(currentStep - stride)],
    ["arrowright", () => seekToStep(currentStep + stride)],
    ["home", () => seekToStep(0)],
    ["end", () => seekToStep(LAST_STEP)],
    ["[", () => jumpToLevel(-1)],
    ["]", () => jumpToLevel(1)],
    [" ", togglePlayback],
    ["j", () => jumpToTarget(shiftKey ? -1 : 1)],
    ["a", playAnimation],
    ["escape", () => levelView.selectNode(NO_NODE)],
  ]).get(key);
  if (!command) return;
  event.preventDefault();
  command();
}

function renderHeader() {
  const wonCount = play.levels.filter(({ summary }) => summary.won).length;
  const totals = `${wonCount} of ${formatCount(play.winLevels, "level")} won in ${formatCount(LAST_STEP, "action")}`;
  const lastLevel = LEVELS.get(play.levelNumbers[LAST_STEP]);
  document.title = `${play.gameId} report`;
  getElement("game-id").textContent = play.gameId;
  getElement("recording-name").textContent = play.recordingName;
  getElement("totals").textContent = totals;
  getElement("end-summary").textContent = `${totals}. Level ${lastLevel.summary.level}: ${lastLevel.diagnosis}`;
  getElement("warnings").append(...play.warnings.map((warning) => createElement("li", {}, warning)));
}

function bindControls() {
  const stepInput = getElement("step-input"), scrubber = getElement("scrubber");
  scrubber.max = stepInput.max = LAST_STEP;
  getElement("jump-target").append(...JUMP_TARGETS.map(({ name }) => createElement("option", {}, name)));
  getElement("previous").onclick = () => seekToStep(currentStep - 1);
  getElement("next").onclick = () => seekToStep(currentStep + 1);
  getElement("play").onclick = togglePlayback;
  getElement("jump").onclick = () => jumpToTarget(1);
  getElement("animate").onclick = playAnimation;
  getElement("strip").onclick = ({ offsetX, target }) => seekToStep((offsetX / target.clientWidth) * LAST_STEP);
  scrubber.oninput = () => seekToStep(scrubber.valueAsNumber);
  stepInput.onfocus = stepInput.oninput = () => {
    isEditingStepInput = true;
    pausePlayback();
  };
  stepInput.onchange = () => {
    isEditingStepInput = false;
    seekToStep(stepInput.value === "" ? currentStep : stepInput.valueAsNumber);
  };
  // A control that was clicked with the mouse gives up focus, so that Space means play again.
  document.onclick = ({ target, detail }) => {
    if (detail && target.matches("button, summary, input[type=checkbox]")) target.blur();
  };
  document.onkeydown = handleKeyDown;
  // A pending replaceState can overwrite location.hash before this event is dispatched.
  window.onhashchange = ({ newURL }) => seekToStep(getStepFromAddress(newURL));
  window.onresize = () => {
    renderOutcomeStrip();
    levelView.handleResize();
    renderCurrentStep();
  };
}

const stepView = new StepView(renderCurrentStep);
const notesView = new NotesView();
const levelView = new LevelView(seekToStep);
renderHeader();
renderOutcomeStrip();
bindControls();
await showStep(getStepFromAddress());
