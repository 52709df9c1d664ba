// Gives a worker its last look before it is terminated, or before the thread that started it ends. Neither lets
// the worker run any more code, so the parent first asks it to finish, through a number that the two share.
'use strict';

const threads = require('node:worker_threads');

const KEY = 'embee.worker';
const [NOTHING_OWED, OWING, ASKED, FINISHED] = [0, 1, 2, 3];
/** A worker that is busy cannot answer. It is then ended without its look, and the run does not conform. */
const PATIENCE_MS = 5000;

/** @param {Int32Array} state */
function askToFinish(state) {
  if (Atomics.compareExchange(state, 0, OWING, ASKED) !== OWING) return;
  Atomics.notify(state, 0);
  Atomics.wait(state, 0, ASKED, PATIENCE_MS);
}

/** This thread as a parent of workers, and as a worker itself. */
class Workers {
  /** What this thread shares with its parent; absent in the main thread. */
  #own = /** @type {Int32Array | undefined} */ (threads.getEnvironmentData(KEY));
  /** @type {Map<object, Int32Array>} */
  #children = new Map();
  #finish;

  /** @param {() => void} finish Takes this thread's last look. It must call `finishChildren` and `noteFinished`. */
  constructor(finish) {
    this.#finish = finish;
    const children = this.#children;
    const { terminate } = threads.Worker.prototype;
    threads.Worker.prototype.terminate = function (/** @type {[]} */ ...given) {
      const state = children.get(this);
      if (state) askToFinish(state);
      return terminate.apply(this, given);
    };
  }

  /** @param {() => import('node:worker_threads').Worker} construct */
  start(construct) {
    const state = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    threads.setEnvironmentData(KEY, state);
    const worker = construct();
    this.#children.set(worker, state);
    worker.once('exit', () => this.#children.delete(worker));
    return worker;
  }

  /** Notes that this thread has something to report at its end. */
  owe() {
    const state = this.#own;
    if (!state || Atomics.compareExchange(state, 0, NOTHING_OWED, OWING) !== NOTHING_OWED) return;
    // This wait does not keep the worker alive.
    void Promise.resolve(/** @type {any} */ (Atomics).waitAsync(state, 0, OWING).value).then(() => {
      if (Atomics.load(state, 0) !== ASKED) return;
      this.#finish();
      // Nothing that the worker did from here on would be looked at.
      Atomics.wait(state, 0, FINISHED);
    });
  }

  finishChildren() {
    for (const state of this.#children.values()) askToFinish(state);
  }

  noteFinished() {
    if (!this.#own) return;
    Atomics.store(this.#own, 0, FINISHED);
    Atomics.notify(this.#own, 0);
  }
}

module.exports = { Workers };
