// Compiles functions that use V8's intrinsics, such as `%HaveSameMap(a, b)`. V8 never promised those, so every
// user has a slower way for when they are absent.
'use strict';

const v8 = require('node:v8');

const NATIVES_FLAG = /^--allow[-_]natives[-_]syntax$/;

/**
 * @param {string} parameters
 * @param {string} body It must have no inner function, since V8 would compile that only later.
 * @returns {Function | undefined}
 */
function compile(parameters, body) {
  v8.setFlagsFromString('--allow-natives-syntax');
  try {
    return new Function(parameters, body);
  } catch {
    return undefined;
  } finally {
    if (!process.execArgv.some((flag) => NATIVES_FLAG.test(flag))) {
      v8.setFlagsFromString('--no-allow-natives-syntax');
    }
  }
}

/**
 * A function that is compiled when it is first called. It gives `undefined` where V8 lacks an intrinsic.
 * @param {string} parameters
 * @param {string} body It must change nothing but its result, since it may be run twice.
 * @returns {(...args: any[]) => any}
 */
function withIntrinsics(parameters, body) {
  /** @type {Function | undefined | null} */
  let compiled = null;
  return (...args) => {
    if (compiled === null) compiled = compile(parameters, body);
    try {
      return compiled?.(...args);
    } catch (error) {
      // V8 drops the code of an idle function, and cannot compile this one again without the flag.
      if (/** @type {Error} */ (error).name !== 'SyntaxError') throw error;
      compiled = compile(parameters, body);
      return compiled?.(...args);
    }
  };
}

module.exports = { withIntrinsics };
