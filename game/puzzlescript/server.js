// Runs one PuzzleScript game for node.py. Arguments: package directory, CPU timeout in seconds.
//
// Each line on stdin is a JSON array [command, ...arguments], and is answered by one line on
// stdout: {"result": ...} or {"error": message}. A board is a string of cells in row-major order,
// separated by spaces. A cell has one character per sprite, bottom layer first.
"use strict";
const fs = require("fs");
const path = require("path");
const { Worker } = require("worker_threads");

const FIRST_SPRITE_CODE = 48;
const CELL_SIZE = 5;
const MAX_TICKS = 200;
const BUTTONS = [null, "UP", "DOWN", "LEFT", "RIGHT", "ACTION"];
const [packageDirectory, timeoutSeconds] = process.argv.slice(2);

// Element 0 is odd while a request runs. A thread of its own reads it, because a rule that loops
// forever blocks this one, which then cannot notice that stdin has closed.
const requestCounter = new Int32Array(new SharedArrayBuffer(4));

function runWatchdog() {
  const { requestCounter, parentId, timeoutSeconds } = require("worker_threads").workerData;
  let lastCount = 0;
  let startUsage = process.cpuUsage();
  setInterval(() => {
    const count = Atomics.load(requestCounter, 0);
    if (count !== lastCount || count % 2 === 0) startUsage = process.cpuUsage();
    lastCount = count;
    const timedOut = process.cpuUsage(startUsage).user > timeoutSeconds * 1e6;
    try {
      const error = `no result after ${timeoutSeconds} s of CPU time`;
      if (timedOut) require("fs").writeSync(1, JSON.stringify({ error, fatal: true }) + "\n");
    } finally {
      if (timedOut || process.ppid !== parentId) process.kill(process.pid, "SIGKILL");
    }
  }, 250);
}

new Worker(`(${runWatchdog})()`, {
  eval: true,
  stdout: true, // otherwise Node.js opens process.stdout, which makes the pipe non-blocking
  stderr: true,
  workerData: { requestCounter, parentId: process.ppid, timeoutSeconds },
}).unref();

for (const method of ["log", "info", "debug", "warn", "error"]) console[method] = () => {};
const requireLibrary = (name) => require(path.join(packageDirectory, "lib", name));
const { Cell, LevelEngine } = requireLibrary("engine");
const { SimpleBracket } = requireLibrary("models/rule");
const { AstBuilder } = requireLibrary("parser/astBuilder");

// By default the package keeps rule matches incrementally, in an order that depends on earlier
// turns. Scanning the board instead makes a turn a function of the board and the action alone.
SimpleBracket.prototype.shouldUseOnDemandMethod = () => true;

// The package copies every cell's sprites for each turn. Keep the copy until the cell changes.
Cell.prototype.invalidateKey = function () {
  this.cachedKeyValue = this.cachedSprites = this.cachedText = null;
};
const { getSpritesAsSet } = Cell.prototype;
Cell.prototype.getSpritesAsSet = function () {
  return (this.cachedSprites ??= getSpritesAsSet.call(this));
};

let game, engine, levelIndex, cells, currentBoard;
const spriteCodes = new Map();

function encodeBoard() {
  const encodeCell = (cell) =>
    (cell.cachedText ??= cell.getSprites().reduce((text, top) => spriteCodes.get(top) + text, ""));
  currentBoard = cells.map(encodeCell).join(" ");
  return currentBoard;
}

function restoreBoard(board) {
  if (board === currentBoard) return;
  const currentCells = currentBoard.split(" ");
  const getSprite = (code) => game.objects[code.charCodeAt(0) - FIRST_SPRITE_CODE];
  board.split(" ").forEach((text, index) => {
    if (text !== currentCells[index]) cells[index].fromSnapshot(new Set([...text].map(getSprite)));
  });
}

function selectLevel(index) {
  engine.hasAgainThatNeedsToRun = false; // setLevel keeps a pending `again`
  engine.setLevel(index);
  levelIndex = index;
  cells = engine.getCurrentLevel().getCells().flat();
  encodeBoard();
}

// Ticks until no `again` is pending, the level is won or restarted, or MAX_TICKS is reached.
function runTicks() {
  const turn = { boards: [], won: false, restarted: false, checkpoint: null };
  do {
    const result = engine.tick();
    turn.boards.push(encodeBoard());
    turn.restarted = result.hasRestart;
    turn.won = result.isWinning && !result.hasRestart;
    if (result.hasCheckpoint) turn.checkpoint = currentBoard;
  } while (engine.hasAgain() && !turn.won && !turn.restarted && turn.boards.length < MAX_TICKS);
  return turn;
}

// Returns 0xRRGGBB, or -1 for a transparent pixel.
function encodeColour(colour) {
  if (!colour || colour.isTransparent()) return -1;
  const { r, g, b, a } = colour.toRgb();
  return a === 0 ? -1 : (r << 16) | (g << 8) | b;
}

function isRandom(node) {
  if (node === "RANDOMDIR") return true;
  if (node === null || typeof node !== "object") return false;
  return node.isRandom === true || Object.values(node).some(isRandom);
}

const commands = {
  // Parsing is much slower than building a game, so its result is stored with the import.
  parse(source) {
    try {
      return JSON.stringify(requireLibrary("parser/parser").default.parseToAST(source));
    } catch (error) {
      if (error.message !== "ERROR: Could not parse") throw error;
      throw new Error(
        "the game is incomplete: look for an unclosed comment or rule, or a control character",
      );
    }
  },

  load(source, syntaxTree) {
    game = new AstBuilder(source).build(JSON.parse(syntaxTree));
    game.objects.forEach((sprite, index) =>
      spriteCodes.set(sprite, String.fromCharCode(FIRST_SPRITE_CODE + index)),
    );
    // The engine moves players in this order, which would otherwise depend on earlier turns too.
    const player = game.getPlayer();
    const playerSprites = player.getSprites();
    const hasPlayer = (cell) => playerSprites.some((sprite) => sprite.hasCell(cell));
    game.getPlayer = () => ({
      getCellsThatMatch: (allCells) => allCells.filter(hasPlayer),
      getSpritesThatMatch: (cell) => player.getSpritesThatMatch(cell),
    });
    engine = new LevelEngine(game);
    return null;
  },

  describe(syntaxTree) {
    const { metadata } = game;
    return {
      title: game.title,
      author: metadata.author,
      real_time: Boolean(metadata.realtimeInterval),
      random: isRandom(JSON.parse(syntaxTree).rules),
      has_action_key: !metadata.noAction,
      background: Math.max(0, encodeColour(metadata.backgroundColor)),
      sprites: game.objects.map((sprite) =>
        sprite.getPixels(CELL_SIZE, CELL_SIZE).map((row) => row.map(encodeColour)),
      ),
      level_shapes: game.levels.map(({ cells }) => (cells ? [cells.length, cells[0].length] : null)),
    };
  },

  start(index) {
    selectLevel(index);
    if (engine.hasAgain()) runTicks();
    return currentBoard;
  },

  step(index, board, actionId) {
    if (index !== levelIndex) selectLevel(index);
    restoreBoard(board);
    levelIndex = null; // if a tick throws, the next request rebuilds the level
    engine.undoStack = [];
    engine.press(BUTTONS[actionId]);
    const turn = runTicks();
    levelIndex = index;
    return turn;
  },
};

function handleRequest(line) {
  Atomics.add(requestCounter, 0, 1);
  try {
    const [command, ...args] = JSON.parse(line);
    return { result: commands[command](...args) };
  } catch (error) {
    return { error: String(error?.message ?? error) };
  } finally {
    Atomics.add(requestCounter, 0, 1);
  }
}

// Requests are ASCII, and the next one is sent only after the reply.
const buffer = Buffer.alloc(1 << 16);
let line = "";
for (let byteCount; (byteCount = fs.readSync(0, buffer)) > 0; ) {
  line += buffer.latin1Slice(0, byteCount);
  if (line.endsWith("\n")) {
    fs.writeFileSync(1, JSON.stringify(handleRequest(line)) + "\n");
    line = "";
  }
}
