// The agent's notes that are in force at a step, each with its age.

/** A note this many actions old, or from another level, is marked as possibly outdated. */
const STALE_NOTE_AGE = 100;
const RULE_PICTURE_SIZE = 80;
const MAX_RULE_CELL_SIZE = 12;

/** Returns the largest value in the sorted array `steps` that is at most `step`, or undefined. */
function findLatestStep(steps, step) {
  let low = 0, high = steps.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle] <= step) low = middle + 1;
    else high = middle;
  }
  return steps[low - 1];
}

/** Returns { value, notedStep } for the belief `key` at `step`, or null if none is in force. */
async function readBelief(key, step) {
  const notedStep = findLatestStep(play.beliefSteps[key] ?? [], step);
  const firstValidStep = key === "rule_pictures" ? findLatestStep(LEVEL_START_STEPS, step) : 0;
  return notedStep >= firstValidStep ? { value: (await readDetails(notedStep))[key], notedStep } : null;
}

/** Returns [key, { json, notedStep }] for each custom note of `step` and each earlier tracked one. */
async function readCustomNotes(step) {
  const notes = new Map();
  for (const [key, steps] of play.customNoteSteps) {
    const notedStep = findLatestStep(steps, step);
    if (notedStep === undefined) continue;
    notes.set(key, { json: new Map((await readDetails(notedStep)).custom).get(key), notedStep });
  }
  for (const [key, json] of (await readDetails(step)).custom ?? []) notes.set(key, { json, notedStep: step });
  return [...notes];
}

async function readNotes(step) {
  const [goals, rules, rulePictures, custom] = await Promise.all([
    readBelief("goals", step), readBelief("rules", step), readBelief("rule_pictures", step),
    readCustomNotes(step),
  ]);
  return { goals, rules, rulePictures, custom };
}

function createAgeLabel(notedStep, step) {
  if (notedStep === undefined) return "";
  if (notedStep === step) return createElement("span", { className: "age" }, "noted at this step");
  const level = play.levelNumbers[notedStep], isOtherLevel = level !== play.levelNumbers[step];
  const isStale = isOtherLevel || step - notedStep >= STALE_NOTE_AGE;
  return createElement("span", { className: isStale ? "age stale" : "age" },
    "noted ",
    createElement("a", { href: `#step=${notedStep}` }, `${formatCount(step - notedStep, "action")} ago`),
    isOtherLevel ? `, in level ${level}` : "",
    isStale ? "; may be outdated" : "");
}

/** Returns a canvas with one pixel per character of `rows`; "." stays transparent. */
function createPicture(rows, cellSize, label) {
  const width = rows[0].length, height = rows.length;
  const canvas = createElement("canvas", {
    width, height, role: "img", ariaLabel: label,
    style: { width: `${width * cellSize}px`, height: `${height * cellSize}px` },
  });
  const context = canvas.getContext("2d");
  rows.forEach((row, y) => [...row].forEach((digit, x) => {
    if (digit === ".") return;
    context.fillStyle = play.palette[parseInt(digit, 16)];
    context.fillRect(x, y, 1, 1);
  }));
  return canvas;
}

function createRuleFigure({ label, before, after }) {
  const longestSide = Math.max(before.length, before[0].length, after.length, after[0].length);
  const cellSize = Math.min(Math.floor(RULE_PICTURE_SIZE / longestSide), MAX_RULE_CELL_SIZE);
  return createElement("figure", {},
    createElement("div", {},
      createPicture(before, cellSize, "before"), "→", createPicture(after, cellSize, "after")),
    createElement("figcaption", {}, label));
}

class NotesView {
  constructor() {
    const hasNote = (key) => play.standardKeys.includes(key);
    for (const key of ["goals", "rules", "objects", "rule_pictures"]) {
      getElement(`${key.replace("_", "-")}-section`).hidden = !hasNote(key);
    }
    getElement("custom-notes-section").hidden = !play.customNoteSteps.length;
    getElement("notes").hidden = !getElement("notes").querySelector(":scope > :not([hidden])");
  }

  /** Shows the result of readNotes(step), and the `objects` note of that step. */
  render(step, { goals, rules, rulePictures, custom }, objects = []) {
    const createItem = (text) => createElement("li", {}, text);
    this.renderBelief("goals", goals, step, createItem);
    this.renderBelief("rules", rules, step, createItem);
    this.renderBelief("rule-pictures", rulePictures, step, createRuleFigure);
    this.renderList("objects", objects, ([x, y, width, height, label]) =>
      createItem(`${label} at (${x}, ${y}), ${width} × ${height}`));
    this.renderList("custom-notes", custom, ([key, { json, notedStep }]) => createElement("div", {},
      createElement("dt", {}, createElement("b", {}, key), " ", createAgeLabel(notedStep, step)),
      createElement("dd", {}, json.startsWith('"') ? JSON.parse(json) : json)));
  }

  renderBelief(id, belief, step, createItem) {
    getElement(`${id}-age`).replaceChildren(createAgeLabel(belief?.notedStep, step));
    const list = getElement(id), version = String(belief?.notedStep);
    if (list.dataset.notedStep === version) return;
    list.dataset.notedStep = version;
    this.renderList(id, belief?.value ?? [], createItem);
  }

  renderList(id, values, createItem) {
    const list = getElement(id);
    list.replaceChildren();
    for (const value of values) list.append(createItem(value));
  }
}
