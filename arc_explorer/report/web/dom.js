// DOM, canvas and formatting helpers.

const getElement = (id) => document.getElementById(id);
const formatNumber = (value) => value.toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

/** Returns a new element. String children become text nodes, never markup. */
function createElement(tag, properties = {}, ...children) {
  const { style, ...otherProperties } = properties;
  const element = Object.assign(document.createElement(tag), otherProperties);
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

/** Returns a legend symbol. `shape` is a CSS class: "fill", "outline", "ring", "line" or "dashed". */
function createSwatch(colour, shape = "fill") {
  return createElement("i", { className: `swatch ${shape}`, style: { color: colour } });
}

/** Fills the element `id` with a swatch, name and optional description for each entry. */
function renderLegend(id, entries) {
  getElement(id).replaceChildren(...entries.map(({ name, colour, shape, description }) =>
    createElement("span", {}, createSwatch(colour, shape), name,
      createElement("span", { className: "muted" }, description ? `: ${description}` : ""))));
}

/** Clears `canvas` and matches it to its CSS size. The returned context draws in CSS pixels. */
function resetCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return { context, width, height };
}
