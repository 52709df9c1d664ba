// The program's code that a walk runs because the user asked for it: a mapping's `call`, and adapters.
'use strict';

const { isPromise } = require('node:util').types;
const { UNKNOWN } = require('./values.js');

let running = false;

/** Whether a walk is running the program's code now. The methods that this code calls are no hits. */
function isRunningProgram() {
  return running;
}

/**
 * What some code of the program gives; unknown if it throws, or if its result is still to come.
 * @param {() => unknown} action
 */
function resultOf(action) {
  running = true;
  try {
    const result = action();
    if (!isPromise(result)) return result;
    // Nobody else has the promise, and a rejection that is not handled would end the process.
    result.catch(() => {});
    return UNKNOWN;
  } catch {
    return UNKNOWN;
  } finally {
    running = false;
  }
}

/** Functions from an instance to the plain data that stands for it, by the prototype of their class. */
class Adapters {
  /** @type {Map<object, (instance: any) => unknown>} */
  byPrototype = new Map();

  get size() {
    return this.byPrototype.size;
  }

  /**
   * The adapter of the nearest class that has one.
   * @param {import('./shapes.js').Shape} shape
   */
  find({ prototypes }) {
    const nearest = prototypes.find((prototype) => this.byPrototype.has(prototype));
    return nearest && this.byPrototype.get(nearest);
  }
}

module.exports = { Adapters, isRunningProgram, resultOf };
