// Finds the title of the test that is running, under Jest, Vitest or `node:test`. A wrong title could exempt the
// wrong state, so where a runner cannot tell its concurrent tests apart there is none.
'use strict';

const { AsyncLocalStorage, AsyncResource } = require('node:async_hooks');
const { ownValue } = require('./values.js');

/** The classes of `node:test` whose instances run a test, a suite or a hook. */
const NODE_TEST_CLASSES = ['Test', 'Suite', 'TestHook'];

/**
 * The names of a test and of the groups around it, from the outermost.
 * @param {any} test
 * @param {string} link The property that leads to the group.
 * @param {(group: any) => boolean} isFile
 */
function namesOf(test, link, isFile) {
  const names = [];
  for (let at = test; at && !isFile(at); at = at[link]) names.unshift(at.name);
  return names;
}

class RunningTest {
  /** The title that `node:test` has given the present chain of callbacks. @type {AsyncLocalStorage<string | undefined>} */
  #nodeTest = new AsyncLocalStorage();
  /** The latest context, in which a runner may keep its state. @type {WeakRef<object> | undefined} */
  #context;
  /** Jest's state, once it has been found. @type {WeakRef<any> | undefined} */
  #jest;

  constructor() {
    // Each test of `node:test` is an `AsyncResource`, and runs its function through this method.
    const { runInAsyncScope } = AsyncResource.prototype;
    const storage = this.#nodeTest;
    /** @type {(this: any, action: Function, ...rest: unknown[]) => any} */
    AsyncResource.prototype.runInAsyncScope = function (action, ...rest) {
      const kind = this.constructor?.name;
      if (!NODE_TEST_CLASSES.includes(kind) || !Object.hasOwn(this, 'subtests'))
        return Reflect.apply(runInAsyncScope, this, [action, ...rest]);
      const title = kind === 'Test' ? namesOf(this, 'parent', (at) => !at.parent).join(' > ') : undefined;
      const titled = () => storage.run(title, () => Reflect.apply(action, rest[0], rest.slice(1)));
      return runInAsyncScope.call(this, titled);
    };
  }

  /** @param {object} context */
  enter(context) {
    this.#context = new WeakRef(context);
  }

  /** Looks for a runner's state. That is too slow for each hit, and is there by the time a test file is compiled. */
  findRunner() {
    const context = this.#context?.deref() ?? {};
    const key = Object.getOwnPropertySymbols(context).find(
      ({ description }) => description === 'JEST_STATE_SYMBOL',
    );
    if (key) this.#jest = new WeakRef(ownValue(context, key));
  }

  /**
   * @param {any} vitestWorker
   * @returns {string | undefined}
   */
  title(vitestWorker) {
    const ofJest = this.#jest?.deref()?.currentlyRunningTest;
    const test = ofJest ?? vitestWorker?.current;
    if (!test) return this.#nodeTest.getStore();
    if (test.type !== 'test' || test.concurrent) return undefined;
    if (ofJest) return namesOf(test, 'parent', (at) => !at.parent).join(' ');
    return namesOf(test, 'suite', (at) => at === test.file).join(' > ');
  }
}

module.exports = { RunningTest };
