// Decompresses the data that page.py embeds.

const MAX_CACHED_CHUNKS = 48;

function inflateBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const decodeJsonChunk = ({ data }) => inflateBase64(data).json();

async function decodeFrameChunk({ data, width, height }) {
  const bytes = new Uint8Array(await inflateBase64(data).arrayBuffer());
  const frameSize = width * height;
  for (let i = frameSize; i < bytes.length; i++) bytes[i] ^= bytes[i - frameSize];
  return Array.from({ length: bytes.length / frameSize },
    (_, i) => ({ width, height, pixels: bytes.subarray(i * frameSize, (i + 1) * frameSize) }));
}

/** Returns an async function from an index to its item, with a least-recently-used chunk cache. */
function createChunkReader(chunks, decodeChunk) {
  const cache = new Map();
  return async (index) => {
    const chunk = chunks.findLast(({ start }) => start <= index);
    const items = cache.get(chunk) ?? decodeChunk(chunk);
    cache.delete(chunk);
    cache.set(chunk, items);
    if (cache.size > MAX_CACHED_CHUNKS) cache.delete(cache.keys().next().value);
    return (await items)[index - chunk.start];
  };
}

const embeddedData = JSON.parse(getElement("data").textContent);
const play = await decodeJsonChunk({ data: embeddedData.play });
const readFrame = createChunkReader(embeddedData.frames, decodeFrameChunk);
const readStepFrame = (step) => readFrame(play.frameIndices[step]);
const readAnimationFrame = createChunkReader(embeddedData.animationFrames, decodeFrameChunk);
const readDetails = createChunkReader(embeddedData.details, decodeJsonChunk);

/** Step n is the frame after n actions, so this is also the number of actions. */
const LAST_STEP = play.outcomes.length;

/** Each step at which the level differs from that of the previous step. */
const LEVEL_START_STEPS = play.levelNumbers.flatMap(
  (level, step) => (level === play.levelNumbers[step - 1] ? [] : [step]));

/** The values of Outcome in analysis.py. "lost_reply" is listed only if it occurs. */
const OUTCOMES = [
  { key: "new_state", colour: "#4fcc30", description: "reached an unseen state, or won the level" },
  { key: "no_effect", colour: "#8b93a1", description: "changed no pixel outside the mask" },
  { key: "revisit", colour: "#4aa8ff", description: "reached another known state" },
  { key: "death", colour: "#ff5c52", description: "led to GAME_OVER" },
  { key: "reset", colour: "#ffdc00", description: "restarted the level" },
  { key: "lost_reply", colour: "#c08ae8", description: "its result was lost on the network" },
].filter(({ key }) => key !== "lost_reply" || play.outcomes.includes(key))
  .map((outcome) => ({ ...outcome, name: outcome.key.replace("_", " ") }));

const HAS_PREDICTION_RESULTS = play.predictionResults.some((result) => result !== null);
