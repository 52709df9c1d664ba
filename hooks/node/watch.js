// Checks objects as their methods run, by wrapping those methods. A method with a contract is
// checked from its entry and exit states; any other at its exit, if no other watched method is
// on the stack.
'use strict';

const { isAsyncFunction } = require('node:util').types;
const { EmbeeError } = require('./server.js');
const { ConformanceError, checkerOf } = require('./spec.js');

/** @typedef {(this: unknown, ...args: unknown[]) => unknown} Method */
/** @typedef {{ at: string, name: string, prototype: object, contracts: string[], always: boolean }} Rule */

let lastCall = 0;

/**
 * A class's methods and setters, inherited ones included, by name.
 * @param {object} prototype
 */
function methodsOf(prototype) {
  /** @type {Map<string, PropertyDescriptor>} */
  const methods = new Map();
  for (let at = prototype; Object.getPrototypeOf(at); at = Object.getPrototypeOf(at)) {
    for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      const isMethod = typeof descriptor.value === 'function' || descriptor.set;
      if (isMethod && name !== 'constructor' && !methods.has(name)) methods.set(name, descriptor);
    }
  }
  return methods;
}

/**
 * The method's name in a contract's `at`, if the rest of that names the class.
 * @param {string} at
 * @param {Function} owner
 */
function methodNamed(at, owner) {
  const parts = at
    .replace(/\(.*/, '')
    .split('.')
    .filter((part) => part !== 'prototype');
  return parts.at(-2) === owner.name ? parts.at(-1) : undefined;
}

/**
 * Whether a method was reached through `super`, in the middle of a subclass's method.
 * @param {Rule} rule
 * @param {unknown} receiver
 */
function isOverridden({ name, prototype }, receiver) {
  let at = Object.getPrototypeOf(Object(receiver));
  while (at && !Object.hasOwn(at, name)) at = Object.getPrototypeOf(at);
  return at !== null && at !== prototype;
}

class Watch {
  checks = 0;
  #checker;
  /** @type {(() => void)[]} */
  #restorers = [];
  /** How many watched methods are on the stack. */
  #depth = 0;
  /** @type {unknown} */
  #failure;

  /**
   * @param {import('./spec.js').Checker} checker
   * @param {Function[]} classes
   */
  constructor(checker, classes) {
    this.#checker = checker;
    const found = classes.map((owner) => ({ owner, methods: methodsOf(owner.prototype) }));
    for (const { owner, methods } of found) {
      const stray = checker.contracts.find(
        (at) => !['*', undefined, ...methods.keys()].includes(methodNamed(at, owner)),
      );
      if (stray) throw new EmbeeError(`the contract at \`${stray}\` names no method of that class`);
    }
    for (const { owner, methods } of found) {
      for (const [name, descriptor] of methods) this.#install(owner, name, descriptor);
    }
  }

  stop() {
    const restorers = this.#restorers.splice(0).reverse();
    const failure = this.#failure;
    this.#failure = undefined;
    for (const restore of restorers) restore();
    if (failure) throw failure;
    if (this.checks === 0) throw new EmbeeError('no watched method was called');
  }

  /**
   * @param {Function} owner
   * @param {string} name
   * @param {PropertyDescriptor} descriptor
   */
  #install(owner, name, descriptor) {
    const { prototype } = owner;
    const isPublic = !name.startsWith('_');
    const named = this.#checker.contracts.filter((at) => methodNamed(at, owner) === name);
    const starred = this.#checker.contracts.filter((at) => isPublic && methodNamed(at, owner) === '*');
    if (!isPublic && named.length === 0) return;
    const rule = {
      at: `${owner.name}.${name}`,
      name,
      prototype,
      contracts: [...named, ...starred],
      always: named.length > 0,
    };
    const own = Object.getOwnPropertyDescriptor(prototype, name);
    const key = descriptor.set ? 'set' : 'value';
    Object.defineProperty(prototype, name, {
      ...descriptor,
      configurable: true,
      [key]: this.#wrap(descriptor[key], rule),
    });
    this.#restorers.push(() => (own ? Object.defineProperty(prototype, name, own) : delete prototype[name]));
  }

  /**
   * @param {Method} method
   * @param {Rule} rule
   * @returns {Method}
   */
  #wrap(method, rule) {
    /** @type {(receiver: unknown, args: unknown[]) => unknown} */
    const call = (receiver, args) => {
      const isHit = rule.always || (this.#depth === 0 && !isOverridden(rule, receiver));
      const finish = isHit ? this.#begin(rule, receiver, args, method.length, wrapper) : undefined;
      /** @param {unknown} result */
      const succeed = (result) => (finish?.('exit', ['result', result]), result);
      /** @param {unknown} error */
      const fail = (error) => {
        if (!(error instanceof ConformanceError || error instanceof EmbeeError))
          finish?.('throw', ['exception', error]);
        throw error;
      };
      let result;
      this.#depth += 1;
      try {
        result = method.apply(receiver, args);
      } catch (error) {
        return fail(error);
      } finally {
        this.#depth -= 1;
      }
      return isAsyncFunction(method) && result instanceof Promise
        ? result.then(succeed, fail)
        : succeed(result);
    };
    /** @type {Method} */
    function wrapper(...args) {
      return call(this, args);
    }
    return Object.defineProperties(wrapper, {
      name: { value: method.name },
      length: { value: method.length },
    });
  }

  /**
   * Takes the entry states, and gives what checks the call at its end.
   * @param {Rule} rule
   * @param {unknown} receiver
   * @param {unknown[]} args
   * @param {number} declared How many parameters the method has.
   * @param {Function} entry Where an error's stack starts.
   * @returns {(event: string, outcome: [string, unknown]) => void}
   */
  #begin({ at, contracts }, receiver, args, declared, entry) {
    const checker = this.#checker;
    const params = Array.from({ length: Math.max(args.length, declared) }, (_, index) => `arg${index}`);
    /** @type {[string, unknown][]} */
    const roots = [['this', receiver]];
    params.forEach((name, index) => roots.push([name, args[index]]));
    const headers = contracts.map((text) => ({ at, params, break: text, call: ++lastCall }));
    const calls = headers.map((header) => ({
      header,
      before: [checker.dump({ ...header, event: 'entry' }, roots)],
    }));
    return (event, outcome) => {
      this.checks += 1;
      try {
        for (const { header, before } of calls.length > 0
          ? calls
          : [{ header: { at, params }, before: [] }]) {
          checker.require([...before, checker.dump({ ...header, event }, [...roots, outcome])], entry);
        }
      } catch (failure) {
        this.#failure ??= failure;
        throw failure;
      }
    };
  }
}

/**
 * @param {import('./spec.js').Spec | string | URL} spec
 * @param {Function[]} classes
 */
function watch(spec, ...classes) {
  return new Watch(checkerOf(spec), classes);
}

module.exports = { watch };
