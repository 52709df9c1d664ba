// This thread's one `embee serve`. An exchange either gets its reply or ends the server, so a
// reply is never taken for another's. The server exits when its input closes, and so cannot
// outlive this process.
'use strict';

const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { MessageChannel, Worker, receiveMessageOnPort } = require('node:worker_threads');

const STOP_PATIENCE_MS = 2000;

class EmbeeError extends Error {
  name = 'EmbeeError';
}

/** `EMBEE_BIN`, else the binary that came with this package, else the one on the path. */
function findBinary() {
  const bundled = join(__dirname, 'bin', 'embee');
  return process.env.EMBEE_BIN || (existsSync(bundled) ? bundled : 'embee');
}

class Server {
  /** The replies to `load` requests. @type {Map<string, any>} */
  loaded = new Map();
  /** The handles that have checks to review, each with its patience. @type {Map<number, number>} */
  used = new Map();
  #answered = new Int32Array(new SharedArrayBuffer(4));
  #port;
  #relay;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const workerData = { binary: findBinary(), port: port2, answered: this.#answered };
    this.#port = port1;
    this.#relay = new Worker(join(__dirname, 'relay.js'), {
      workerData,
      transferList: [port2],
      execArgv: [],
    });
    this.#relay.unref();
  }

  /**
   * @param {Uint8Array | null} request
   * @param {number} patience In milliseconds.
   * @returns {{ line?: string, lost?: string }}
   */
  exchange(request, patience) {
    Atomics.store(this.#answered, 0, 0);
    this.#port.postMessage(request);
    // The relay's notification of the previous reply can come late, and wake this wait too soon.
    // The next wait then returns `not-equal` only once this reply is there.
    let woken;
    do woken = Atomics.wait(this.#answered, 0, 0, patience);
    while (woken === 'ok');
    const lost = `\`embee serve\` gave no answer in ${patience / 1000} s`;
    return receiveMessageOnPort(this.#port)?.message ?? { lost };
  }

  stop() {
    this.exchange(null, STOP_PATIENCE_MS);
    this.#port.close();
    void this.#relay.terminate();
  }
}

/** @type {Server | undefined} */
let server;

/** @param {string | undefined} line */
function parseReply(line) {
  try {
    const reply = JSON.parse(line ?? '');
    return typeof reply.ok === 'boolean' ? reply : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {Uint8Array} request
 * @param {number} patience
 */
function ask(request, patience) {
  server ??= new Server();
  const { line, lost } = server.exchange(request, patience);
  const reply = parseReply(line);
  if (!reply) {
    server.stop();
    server = undefined;
    throw new EmbeeError(lost ?? '`embee serve` sent something that is no reply');
  }
  if (!reply.ok) throw new EmbeeError(reply.error);
  return reply;
}

/**
 * The reply to a `load` request, which is sent once to each server.
 * @param {string} request
 * @param {number} patience In milliseconds.
 */
function load(request, patience) {
  const reply = server?.loaded.get(request) ?? ask(Buffer.from(`${request}\n`), patience);
  server?.loaded.set(request, reply);
  return reply;
}

/**
 * The reply to a `check` request.
 * @param {string} loadRequest
 * @param {object} options
 * @param {Buffer[]} dumps Each ends with a line feed.
 * @param {number} patience In milliseconds.
 */
function check(loadRequest, options, dumps, patience) {
  const { handle } = load(loadRequest, patience);
  const request = JSON.stringify({ op: 'check', handle, ...options });
  server?.used.set(handle, patience);
  return ask(Buffer.concat([Buffer.from(`${request}\n`), ...dumps]), patience);
}

/** @typedef {{ verdict: import('./index.d.ts').Result['verdict'], text?: string }} Review */

/**
 * @param {number} handle
 * @param {number} patience In milliseconds.
 * @returns {Review}
 */
function review(handle, patience) {
  return ask(Buffer.from(`${JSON.stringify({ op: 'review', handle })}\n`), patience);
}

/** The review of each specification that was used. The server is then ended, so that no check is reviewed twice. */
function reviewAndStop() {
  try {
    return Array.from(server?.used ?? [], ([handle, patience]) => review(handle, patience));
  } finally {
    server?.stop();
    server = undefined;
  }
}

module.exports = { EmbeeError, check, findBinary, load, review, reviewAndStop };
