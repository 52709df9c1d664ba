// Two things that only the state of Vitest's worker can give. It kills the worker, which therefore has no
// `exit` event, and since version 5 it keeps a file's source map beside the code and not in it.
'use strict';

const { mapAddress, withInlineMap } = require('./source-maps.js');
const { ownValue } = require('./values.js');

class Vitest {
  /** The `vmThreads` and `vmForks` pools run each file in a new context. @type {WeakRef<any> | undefined} */
  #context;
  #finish;
  /** The worker's state, once a file has been compiled under it. @type {any} */
  worker;

  /** @param {() => void} finish What is to run before the worker is killed. */
  constructor(finish) {
    this.#finish = finish;
  }

  /** @param {object} context */
  enter(context) {
    this.#context = new WeakRef(context);
  }

  /**
   * A file that is about to be compiled, with its source map. Outside Vitest it stays as it is.
   * @param {string} source
   * @param {string} name
   * @returns {string}
   */
  compiling(source, name) {
    const scopes = [this.#context?.deref(), globalThis];
    const worker = scopes.map((scope) => scope && ownValue(scope, '__vitest_worker__')).find(Boolean);
    this.worker = worker ?? this.worker;
    worker?.onCleanup?.(this.#finish);
    const map = worker && !mapAddress(source) && worker.evaluatedModules?.getModuleSourceMapById?.(name)?.map;
    return map ? withInlineMap(source, map) : source;
  }
}

module.exports = { Vitest };
