// Draws a frame and its overlays. A pixel has its colour in bits 0-3 and its click tier above.

const TIERS = [
  { name: "0", colour: "#ff2d55", description: "not grey, sides of 2 to 32" },
  { name: "1", colour: "#ffb000", description: "grey, sides of 2 to 32" },
  { name: "2", colour: "#2ee6a8", description: "not grey, other size" },
  { name: "3", colour: "#2c4a9e", description: "grey, other size" },
  { name: "4", colour: "#555555", description: "masked" },
];
const OVERLAY_COLOURS = {
  mask: "#b9a0ff",
  segments: "#ffffff",
  click: "#ffffff",
  changes: "#ff7bff",
  errors: "#ff5c52",
  objects: "#5dffd8",
};
const getColour = (pixel) => pixel & 15;
const getTier = (pixel) => pixel >> 4;
const isMasked = (pixel) => getTier(pixel) === TIERS.length - 1;
const countNonZero = (values) => values.reduce((count, value) => count + (value !== 0), 0);

/** Returns the pixel of `frame` at (x, y), or undefined outside it. */
function getPixel({ width, height, pixels }, x, y) {
  return x >= 0 && y >= 0 && x < width && y < height ? pixels[y * width + x] : undefined;
}

/** Returns a copy of `frame` with each [x, y, width, height, colour] filled. Tiers are kept. */
function fillRectangles(frame, rectangles) {
  const colours = frame.pixels.map(getColour);
  for (const [x, y, width, height, colour] of rectangles) {
    const left = clamp(x, 0, frame.width), right = clamp(x + width, 0, frame.width);
    for (let row = Math.max(y, 0); row < Math.min(y + height, frame.height); row++) {
      colours.fill(colour, row * frame.width + left, row * frame.width + right);
    }
  }
  return { ...frame, pixels: colours.map((colour, i) => colour | (frame.pixels[i] & ~15)) };
}

/**
 * Compares the colours of `frame` with those of `reference`, under the mask of `reference`.
 * Returns `unmasked` (1 for each differing pixel outside the mask) and the two counts.
 */
function compareFrames(frame, reference) {
  const hasSameSize = frame.width === reference.width && frame.height === reference.height;
  const differing = frame.pixels.map(
    (pixel, i) => !hasSameSize || getColour(pixel) !== getColour(reference.pixels[i]));
  const unmasked = differing.map(
    (differs, i) => differs && !(hasSameSize && isMasked(reference.pixels[i])));
  const unmaskedCount = countNonZero(unmasked);
  return { unmasked, unmaskedCount, maskedCount: countNonZero(differing) - unmaskedCount };
}

/** Draws `frame` on `canvas` when constructed; the methods add overlays. */
class FrameView {
  constructor(canvas, frame) {
    const { context, width } = resetCanvas(canvas);
    Object.assign(this, { context, frame, cellSize: width / Math.max(frame.width, frame.height) });
    this.fillCells((pixel) => play.palette[getColour(pixel)]);
  }

  /** Returns the offset of a grid line, rounded to a device pixel so that cells have no seams. */
  getLineOffset(lineIndex) {
    return Math.round(lineIndex * this.cellSize * devicePixelRatio) / devicePixelRatio;
  }

  /** Fills each cell with getStyle(pixel), unless that is falsy. */
  fillCells(getStyle) {
    const { context, frame: { width, pixels } } = this;
    pixels.forEach((pixel, i) => {
      const style = getStyle(pixel);
      if (!style) return;
      const x = i % width, y = (i - x) / width;
      const left = this.getLineOffset(x), top = this.getLineOffset(y);
      context.fillStyle = style;
      context.fillRect(left, top, this.getLineOffset(x + 1) - left, this.getLineOffset(y + 1) - top);
    });
  }

  /** Strokes the current path over a wider black stroke, for contrast with every colour. */
  strokePath(colour, width) {
    for (const [strokeStyle, lineWidth] of [["#000", width + 1.5], [colour, width]]) {
      Object.assign(this.context, { strokeStyle, lineWidth }).stroke();
    }
  }

  /** Draws a line between each pair of adjacent cells whose entries in `labels` differ. */
  drawBoundaries(labels, colour, lineWidth) {
    const { context, frame: { width, height } } = this;
    const labelFrame = { width, height, pixels: labels };
    const getLabel = (x, y) => getPixel(labelFrame, x, y) ?? 0;
    const addLine = (fromX, fromY, toX, toY) => {
      context.moveTo(this.getLineOffset(fromX) - 0.5, this.getLineOffset(fromY) - 0.5);
      context.lineTo(this.getLineOffset(toX) - 0.5, this.getLineOffset(toY) - 0.5);
    };
    context.beginPath();
    for (let y = 0; y <= height; y++) {
      for (let x = 0; x <= width; x++) {
        if (getLabel(x, y) !== getLabel(x - 1, y)) addLine(x, y, x, y + 1);
        if (getLabel(x, y) !== getLabel(x, y - 1)) addLine(x, y, x + 1, y);
      }
    }
    this.strokePath(colour, lineWidth);
  }

  drawMask() {
    this.fillCells((pixel) => isMasked(pixel) && `${OVERLAY_COLOURS.mask}77`);
    this.drawBoundaries(this.frame.pixels.map(isMasked), OVERLAY_COLOURS.mask, 1);
  }

  drawSegments() {
    const labels = this.frame.pixels.map((pixel) => (isMasked(pixel) ? 0 : getColour(pixel) + 1));
    this.drawBoundaries(labels, OVERLAY_COLOURS.segments, 1);
  }

  drawTiers() {
    this.fillCells((pixel) => `${TIERS[getTier(pixel)].colour}d0`);
  }

  /** Draws a ring with outward ticks, leaving the cells around (x, y) uncovered. */
  drawClick(x, y) {
    const { context, cellSize } = this;
    const centreX = (x + 0.5) * cellSize, centreY = (y + 0.5) * cellSize;
    const radius = clamp(4.5 * cellSize, 18, Math.max(32, cellSize));
    context.beginPath();
    context.arc(centreX, centreY, radius, 0, 2 * Math.PI);
    for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      context.moveTo(centreX + radius * dx, centreY + radius * dy);
      context.lineTo(centreX + (radius + 9) * dx, centreY + (radius + 9) * dy);
    }
    this.strokePath(OVERLAY_COLOURS.click, 1.5);
  }

  drawObjects(objects) {
    const { context, cellSize } = this;
    for (const [x, y, width, height, label] of objects) {
      context.beginPath();
      context.rect(x * cellSize, y * cellSize, width * cellSize, height * cellSize);
      this.strokePath(OVERLAY_COLOURS.objects, 1);
      const text = String(label).slice(0, 16);
      const left = x * cellSize + 1, baseline = Math.max(y * cellSize - 3, 10);
      Object.assign(context,
        { strokeStyle: "#000", fillStyle: OVERLAY_COLOURS.objects, lineWidth: 3, lineJoin: "round" });
      context.strokeText(text, left, baseline);
      context.fillText(text, left, baseline);
    }
  }
}
