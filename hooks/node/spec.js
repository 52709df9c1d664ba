// Specifications, and checks of objects and of dumps against them.
'use strict';

const { resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { Walker } = require('./agent/walker.js');
const server = require('./server.js');

/** @typedef {import('./index.d.ts').Result} Result */

const TIMEOUT = Number(process.env.EMBEE_TIMEOUT) || 60;
// The server's own time limit does not cover starting, reading and explaining.
const GRACE_FACTOR = 2;
const GRACE_SECONDS = 2;

/** @param {string | URL} path */
function absolute(path) {
  return typeof path === 'string' ? resolve(path) : fileURLToPath(path.href);
}

class ConformanceError extends Error {
  name = 'ConformanceError';
  code = 'ERR_ASSERTION';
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

/** A specification in use in this thread. */
class Checker {
  #load;
  #patience;
  #walker;

  /**
   * @param {string} load
   * @param {number} patience
   */
  constructor(load, patience) {
    const { warnings, capture } = server.load(load, patience);
    for (const warning of warnings) process.emitWarning(warning, 'EmbeeWarning');
    this.#load = load;
    this.#patience = patience;
    this.#walker = new Walker({ statics: capture.statics });
    /** @type {string[]} */
    this.contracts = capture.contracts;
  }

  /**
   * The present state of some objects, as a line.
   * @param {object} header
   * @param {[string, unknown][]} roots
   */
  dump(header, roots) {
    const pieces = [Buffer.from(`${JSON.stringify({ embee: 1, ...header }).slice(0, -1)},`)];
    this.#walker.walk(roots, (bytes) => pieces.push(Buffer.from(bytes)));
    return Buffer.concat([...pieces, Buffer.from('}\n')]);
  }

  /**
   * @param {object} options
   * @param {Buffer[]} dumps
   * @returns {Result}
   */
  check(options, dumps) {
    const {
      verdict = 'error',
      text = '',
      report,
      saved,
    } = server.check(this.#load, options, dumps, this.#patience);
    return { verdict, text, report, saved };
  }

  /**
   * Throws unless a state, or a call's two, conforms.
   * @param {Buffer[]} dumps
   * @param {Function} entry Where the error's stack starts.
   */
  require(dumps, entry) {
    const result = this.check({ dumps: dumps.length }, dumps);
    if (result.verdict === 'conforms') return;
    const error = new ConformanceError(result);
    Error.captureStackTrace(error, entry);
    throw error;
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
  constructor(path, { mapping, preds, asserts, timeout = TIMEOUT } = {}) {
    const files = { spec: absolute(path), mapping: mapping && absolute(mapping) };
    settings.set(this, {
      load: JSON.stringify({ op: 'load', ...files, preds, asserts, timeout }),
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
  checker.require([checker.dump({}, [['this', object]])], assertConforms);
}

module.exports = { Checker, ConformanceError, Spec, assertConforms, checkerOf };
