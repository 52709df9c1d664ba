// Specifications, and checks of objects and of dumps against them.
'use strict';

const { dirname, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { Dumper } = require('./agent/dumper.js');
const { Adapters } = require('./agent/opt-in.js');
const { OWN_FOLDERS, OWN_FRAMES } = require('./agent/stack.js');
const { keepCheck, sessionFolder } = require('./evidence.js');
const server = require('./server.js');

/** @typedef {import('./index.d.ts').Result} Result */
/** @typedef {{ line: Buffer, whole: () => Buffer }} State A line to send, and what gives it as a whole dump. */

const TIMEOUT = Number(process.env.EMBEE_TIMEOUT) || 60;
// The server's own time limit does not cover starting, reading and explaining.
const GRACE_FACTOR = 2;
const GRACE_SECONDS = 2;
const CHANGE = '{"change":';

OWN_FOLDERS.add(__dirname);

/** @param {string | URL} path */
function absolute(path) {
  return typeof path === 'string' ? resolve(path) : fileURLToPath(path.href);
}

/** @type {Set<string>} */
const shownWarnings = new Set();

/** @param {string[]} warnings Each is shown once, however many checks give it. */
function warn(warnings = []) {
  for (const warning of warnings) {
    if (!shownWarnings.has(warning)) process.emitWarning(warning, 'EmbeeWarning');
    shownWarnings.add(warning);
  }
}

class ConformanceError extends Error {
  name = 'ConformanceError';
  // Given this code, Jest would print a comparison of two undefined values around the message.
  code = process.env.JEST_WORKER_ID ? undefined : 'ERR_ASSERTION';
  #result;

  /** @param {Result} result */
  constructor(result) {
    super(result.text);
    this.#result = result;
  }

  // Not an own property, which test runners would print whole beside the message.
  get result() {
    return this.#result;
  }
}

/**
 * The error for a failed check. Its stack starts in the user's code, which is where test runners point.
 * @param {Result} result
 */
function failureOf(result) {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit += OWN_FRAMES;
  const error = new ConformanceError(result);
  Error.stackTraceLimit = stackTraceLimit;
  /** @param {string} line */
  const isOwn = (line) => /^\s+at /.test(line) && OWN_FOLDERS.has(dirname(line.replace(/^[^/]*/, '')));
  error.stack = String(error.stack)
    .split('\n')
    .filter((line) => !isOwn(line))
    .join('\n');
  return error;
}

const adapters = new Adapters();

/**
 * @param {Function} type
 * @param {(instance: any) => unknown} adapter
 */
function adapt({ prototype }, adapter) {
  if (!prototype || typeof adapter !== 'function')
    throw new server.EmbeeError('`adapt` takes a class and a function');
  adapters.byPrototype.set(prototype, adapter);
  return () => void adapters.byPrototype.delete(prototype);
}

/** A specification in use in this thread. */
class Checker {
  #load;
  #patience;
  /** The reply that loaded the specification into the server which has the bases. */
  #loaded;
  /** The bases that the next request is to free. @type {Set<number>} */
  #forgotten = new Set();
  #session = sessionFolder();
  /** In a session, the review as it was after the last check. @type {string | undefined} */
  #lastReview;

  /**
   * @param {string} load
   * @param {number} patience
   */
  constructor(load, patience) {
    this.#loaded = server.load(load, patience);
    const { warnings, capture, changes } = this.#loaded;
    warn(warnings);
    this.#load = load;
    this.#patience = patience;
    const options = { statics: capture.statics, calls: capture.calls, adapters, changes };
    this.dumper = new Dumper(options, (base) => this.#forgotten.add(base));
    /** @type {string[]} */
    this.contracts = capture.contracts;
  }

  /**
   * The present state of some objects, as a line.
   * @param {object} header
   * @param {Map<string, unknown>} roots
   * @param {import('./agent/dumper.js').Options} [options]
   */
  dump(header, roots, options) {
    const loaded = server.load(this.#load, this.#patience);
    if (loaded !== this.#loaded) this.dumper.reset();
    this.#loaded = loaded;
    /** @param {import('./agent/dumper.js').Options} given */
    const take = (given) => {
      /** @type {Buffer[]} */
      const pieces = [];
      const dumped = this.dumper.dump('', header, roots, (bytes) => pieces.push(Buffer.from(bytes)), given);
      return { line: Buffer.concat(pieces), dumped };
    };
    // The session may want this state again, which for the entry of a call would be too late to take.
    const { line, dumped } = take({ ...options, isWhole: !!this.#session && options?.opensCall });
    const isChange = line.toString('latin1', 0, CHANGE.length) === CHANGE;
    return { line, dumped, whole: () => (isChange ? take({ isWhole: true }).line : line) };
  }

  /**
   * @param {object} options
   * @param {State[]} states
   * @returns {Result}
   */
  check(options, states) {
    const forget = this.#forgotten.size > 0 ? [...this.#forgotten] : undefined;
    if (forget) this.#forgotten.clear();
    try {
      const lines = states.map(({ line }) => line);
      const reply = server.check(this.#load, { ...options, forget }, lines, this.#patience);
      const { verdict = 'error', text = '', report, saved, warnings } = reply;
      warn(warnings);
      if (this.#session) this.#tellSession(this.#session, options, states);
      return { verdict, text, report, saved };
    } catch (error) {
      this.dumper.reset();
      throw error;
    }
  }

  /**
   * Throws unless a state, or a call's two, conforms.
   * @param {State[]} states
   */
  require(states) {
    const result = this.check({ dumps: states.length }, states);
    if (result.verdict === 'conforms') return;
    throw failureOf(result);
  }

  /**
   * Keeps a check for the session's review, if it has changed this process's.
   * @param {string} folder
   * @param {object} options
   * @param {State[]} states
   */
  #tellSession(folder, options, states) {
    const { handle } = server.load(this.#load, this.#patience);
    const review = JSON.stringify(server.review(handle, this.#patience));
    if (review === this.#lastReview) return;
    this.#lastReview = review;
    const dumps = states.map(({ whole }) => whole());
    keepCheck(folder, this.#load, options, dumps);
  }
}

/** @type {WeakMap<Spec, { load: string, patience: number }>} */
const settings = new WeakMap();
/** @type {Map<string, Checker>} */
const checkers = new Map();

class Spec {
  /**
   * @param {string | URL} path
   * @param {import('./index.d.ts').SpecOptions} [options]
   */
  constructor(path, { mapping, preds, asserts, strict, timeout = TIMEOUT } = {}) {
    const files = { spec: absolute(path), mapping: mapping && absolute(mapping) };
    settings.set(this, {
      load: JSON.stringify({ op: 'load', ...files, preds, asserts, strict, timeout }),
      patience: ((timeout ?? Infinity) * GRACE_FACTOR + GRACE_SECONDS) * 1000,
    });
  }

  /** @param {string | URL} path */
  check(path) {
    return checkerOf(this).check({ path: absolute(path), report: true }, []);
  }
}

/**
 * The one checker of all equal specifications.
 * @param {Spec | string | URL} spec
 * @returns {Checker}
 */
function checkerOf(spec) {
  const { load = '', patience = 0 } = settings.get(spec instanceof Spec ? spec : new Spec(spec)) ?? {};
  const checker = checkers.get(load) ?? new Checker(load, patience);
  checkers.set(load, checker);
  return checker;
}

/**
 * @param {Spec | string | URL} spec
 * @param {unknown} object
 */
function assertConforms(spec, object) {
  const checker = checkerOf(spec);
  checker.require([checker.dump({}, new Map([['this', object]]))]);
}

module.exports = { Checker, ConformanceError, Spec, adapt, assertConforms, checkerOf, warn };
