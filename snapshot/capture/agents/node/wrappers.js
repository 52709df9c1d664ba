// Wraps a method at run time, so that it reports its calls as a rewritten one does. A wrapper is a proxy,
// and so keeps the method's name, length and properties.
'use strict';

const { isAsyncFunction, isGeneratorFunction, isPromise } = require('node:util').types;
const { intercept, unproxied } = require('./proxies.js');
const { parametersOf, syntaxOf } = require('./syntax.js');

/** @typedef {import('./call.js').Call} Call */

/** How TypeScript, esbuild and Babel compile an `async` method for old targets. */
const COMPILED_ASYNC = /^[^]{0,300}?\breturn [\w$.]*(?:__awaiter|__async|_asyncToGenerator)\(/;
const sourceOf = Function.prototype.toString;

/** @param {Function} method Not a proxy. */
function isCompiledAsync(method) {
  return COMPILED_ASYNC.test(sourceOf.call(method));
}

/**
 * Runs a step of a call, and ends the call if the step throws.
 * @template T
 * @param {Call} call
 * @param {() => T} step
 */
function attempt(call, step) {
  try {
    return step();
  } catch (error) {
    call.fail(error);
    call.leave();
    throw error;
  }
}

/**
 * @param {Call} call
 * @param {unknown} result
 */
function finish(call, result) {
  call.give(result);
  call.leave();
  return result;
}

/**
 * Suspends a call until a promise settles.
 * @param {Call} call
 * @param {Promise<any>} promise
 * @param {(value: any) => unknown} fulfil
 */
function after(call, promise, fulfil) {
  call.suspend();
  return promise.then(fulfil, (error) =>
    attempt(call, () => {
      throw error;
    }),
  );
}

/**
 * Makes a generator one call, which starts at its first step and runs only during its steps.
 * @param {any} generator
 * @param {() => Call} enter
 */
function follow(generator, enter) {
  /** @type {Call | undefined} */
  let started;
  for (const name of ['next', 'return', 'throw']) {
    const step = generator[name];
    /** @param {unknown} given */
    const value = (given) => {
      const call = (started ??= enter());
      /** @param {IteratorResult<unknown>} item */
      const settle = (item) => (item.done ? finish(call, item.value) : call.suspend(), item);
      call.resume();
      const item = attempt(call, () => step.call(generator, given));
      return isPromise(item) ? after(call, item, settle) : settle(item);
    };
    Object.defineProperty(generator, name, { value, configurable: true, writable: true });
  }
  return generator;
}

/**
 * Gives what names a call's arguments, as the rewriter would. Those beyond the parameters go by position.
 * @param {Function} method
 * @returns {(args: unknown[]) => [string, unknown][]}
 */
function argumentNamer(method) {
  /** @type {ReturnType<typeof parametersOf> | undefined} */
  let params;
  return (args) => {
    if (!params) {
      const syntax = syntaxOf(method);
      params = syntax?.params ? parametersOf(syntax) : [];
    }
    const declared = params;
    const hasRest = declared.at(-1)?.pattern.type === 'SpreadElement';
    const length = hasRest ? declared.length : Math.max(declared.length, args.length);
    return Array.from({ length }, (_, index) => [
      declared[index]?.root ?? `arg${index}`,
      hasRest && index === length - 1 ? args.slice(index) : args[index],
    ]);
  };
}

/**
 * @param {Function} method
 * @param {(receiver: unknown, named: () => [string, unknown][], awaits: boolean) => Call} enter
 * @param {() => Function} current The function to run, which for an inherited method may change.
 */
function wrap(method, enter, current = () => method) {
  const real = unproxied(method);
  const awaits = isAsyncFunction(real) || isCompiledAsync(real);
  const yields = isGeneratorFunction(real);
  const name = argumentNamer(real);
  return intercept(method, (_method, receiver, args) => {
    const start = () => enter(receiver, () => name(args), awaits);
    const run = () => Reflect.apply(current(), receiver, args);
    if (yields) return follow(run(), start);
    const call = start();
    if (call.listeners.length === 0) return run();
    const result = attempt(call, run);
    return awaits && isPromise(result)
      ? after(call, result, (value) => finish(call, value))
      : finish(call, result);
  });
}

module.exports = { isCompiledAsync, wrap };
