// Finds the methods that an object really has, and wraps those that the rewriter did not reach: inherited
// from another file, mixed in, or assigned at run time. The test hook rewrites nothing, and wraps them all.
'use strict';

const { EventEmitter } = require('node:events');
const { unproxied } = require('./proxies.js');
const { classNameOf, constructorOf, prototypesOf } = require('./shapes.js');
const { isNative, ownValue } = require('./values.js');
const { wrap } = require('./wrappers.js');

/** @typedef {import('./points.js').CallPoint} CallPoint */
/** @typedef {import('./watcher.js').Site} Site */

/** What the rewriter leaves in a function's text: the breakpoints that it serves, and its name. */
const REWRITTEN = /embee-watched:([\d,]+):([^"']*)/;
/** A function that an instance holds is data, such as a comparator, unless it speaks of a receiver. */
const SPEAKS_OF_RECEIVER = /\b(?:_?this\d*|self|that)\b/;
const sourceOf = Function.prototype.toString;

/**
 * The text by which a rewritten function is recognised.
 * @param {number[]} numbers
 * @param {string} at
 */
function rewrittenMark(numbers, at) {
  return `embee-watched:${numbers}:${encodeURIComponent(at).replaceAll("'", '%27')}`;
}

/**
 * Whether the runtime itself relies on a prototype, which must therefore stay as it is.
 * @param {object} prototype
 */
function belongsToRuntime(prototype) {
  const constructor = constructorOf(prototype);
  if (!constructor) return false;
  const streams = require('node:stream');
  const shared = [
    EventEmitter,
    globalThis.EventTarget,
    streams,
    ownValue(streams, ownValue(constructor, 'name')),
  ];
  return isNative(constructor) || shared.includes(constructor);
}

/**
 * An object and its prototypes, without `Object.prototype`, whichever realm that is of.
 * @param {object} object
 */
function holdersOf(object) {
  const isRoot = (/** @type {object} */ at) => !Object.getPrototypeOf(at) && isNative(constructorOf(at));
  return [object, ...prototypesOf(object)].filter((at) => !isRoot(at));
}

/**
 * Whether a function is a method, and not a class, a test's mock or a stored callback.
 * @param {Function} callable Not a proxy.
 * @param {string} name
 * @param {boolean} isOnInstance
 */
function isMethod(callable, name, isOnInstance) {
  const source = sourceOf.call(callable);
  const isClass =
    /^class\b(?!\s*\()/.test(source) || (/^[A-Z]/.test(name) && hasMethods(ownValue(callable, 'prototype')));
  if (isClass || Object.hasOwn(callable, '_isMockFunction')) return false;
  return !isOnInstance || SPEAKS_OF_RECEIVER.test(source);
}

/** @param {unknown} prototype */
function hasMethods(prototype) {
  return typeof prototype === 'object' && prototype !== null && Reflect.ownKeys(prototype).length > 1;
}

/** What each wrapper took the place of, unless it is an added override. @type {WeakMap<Function, Function>} */
const replaced = new WeakMap();

/**
 * Gives what takes a wrapper away, unless the program has replaced it since. It keeps no instance alive.
 * @param {WeakRef<object>} reference
 * @param {string | symbol} key
 * @param {'set' | 'value'} slot
 * @param {WeakMap<Function, Site>} wrappers
 */
function restorer(reference, key, slot, wrappers) {
  return () => {
    const holder = reference.deref();
    const wrapper = holder && Reflect.getOwnPropertyDescriptor(holder, key)?.[slot];
    if (!holder || !wrappers.has(wrapper)) return;
    if (replaced.has(wrapper)) Reflect.defineProperty(holder, key, { [slot]: replaced.get(wrapper) });
    else Reflect.deleteProperty(holder, key);
  };
}

/** The wrappers of one watcher. */
class Methods {
  #enter;
  #observer;
  /** @type {WeakMap<Function, Site>} */
  #sites = new WeakMap();
  /** What puts each method back; absent if that is never done. @type {(() => void)[] | undefined} */
  #restorers;

  /**
   * @param {(site: Site, receiver: unknown, named: () => [string, unknown][], frame?: string) => import('./call.js').Call} enter
   * @param {import('./watcher.js').Observer} [observer] With one, the wrappers can be taken away again.
   */
  constructor(enter, observer) {
    this.#enter = enter;
    this.#observer = observer;
    if (observer) this.#restorers = [];
  }

  /**
   * Makes sure that a breakpoint hears of each method that it wants.
   * @param {CallPoint} point
   * @param {object} object An instance, or else the prototype of a watched class or of a subclass.
   * @param {boolean} isInstance
   */
  scan(point, object, isInstance) {
    const holders = holdersOf(object);
    const home = holders.findLast((holder) => point.prototypes.has(holder));
    if (!home) return;
    const found = new Set();
    for (const holder of holders) {
      const isOnInstance = isInstance && holder === object && holder !== home;
      // An override of a method that was named singly is another method.
      if (point.place.kind !== 'class' && !isOnInstance && holders.indexOf(holder) < holders.indexOf(home))
        continue;
      for (const key of Reflect.ownKeys(holder)) {
        if (found.has(key) || !point.wants(key)) continue;
        const descriptor = Reflect.getOwnPropertyDescriptor(holder, key) ?? {};
        const method = isOnInstance ? descriptor.value : (descriptor.set ?? descriptor.value);
        if (typeof method !== 'function') continue;
        if (!isOnInstance) found.add(key);
        if (!point.heard.has(method)) this.#watch(point, { holder, home, key, descriptor, isOnInstance });
      }
    }
  }

  restore() {
    for (const restore of this.#restorers?.splice(0).reverse() ?? []) restore();
  }

  /**
   * @param {CallPoint} point
   * @param {{ holder: object, home: object, key: string | symbol, descriptor: any, isOnInstance: boolean }} member
   */
  #watch(point, { holder, home, key, descriptor, isOnInstance }) {
    const { number } = point.place;
    const slot = descriptor.set ? 'set' : 'value';
    const method = descriptor[slot];
    const real = unproxied(method);
    const name = typeof key === 'string' ? key : `[${key.description}]`;
    const wrapped = this.#sites.get(method);
    if (wrapped) {
      if (!wrapped.places.some(([other]) => other === number)) wrapped.places.push([number, false]);
      return point.watching(method, wrapped.at);
    }
    if (!real || !isMethod(real, name, isOnInstance)) return undefined;
    const [, numbers, rewrittenAs = ''] = REWRITTEN.exec(sourceOf.call(real)) ?? [];
    // The hook's breakpoints are not those of a capture that it runs under.
    if (!this.#restorers && numbers?.split(',').includes(String(number)))
      return point.watching(method, decodeURIComponent(rewrittenAs));

    const owner = holdersOf(holder).map(classNameOf).find(Boolean) ?? classNameOf(home) ?? 'Object';
    /** @type {Site} */
    const site = { at: `${owner}.${name}`, role: 'method', params: [], places: [[number, false]] };
    const frame = ownValue(real, 'name') || name;
    /** @type {Parameters<typeof wrap>[1]} */
    const enter = (receiver, named, awaits) =>
      this.#enter(site, isOnInstance ? holder : receiver, named, awaits ? frame : undefined);
    // An inherited method that cannot be changed where it is gets an override in the watched class.
    const isInherited = prototypesOf(home).includes(holder);
    const isFixed = !descriptor.configurable && !descriptor.writable;
    const target = isInherited && (isFixed || belongsToRuntime(holder)) ? home : holder;
    const current = target !== holder && slot === 'value' ? () => ownValue(holder, key) : undefined;
    const wrapper = wrap(method, enter, current);
    const replacement = target === holder ? {} : { ...descriptor, enumerable: false, configurable: true };
    if (!Reflect.defineProperty(target, key, { ...replacement, [slot]: wrapper })) {
      return point.account.cannotWatch(site.at, 'the property is not configurable');
    }
    this.#sites.set(wrapper, site);
    if (target === holder) replaced.set(wrapper, method);
    this.#restorers?.push(restorer(new WeakRef(target), key, slot, this.#sites));
    // The whole runtime would pay for a breakpoint in one of its own methods.
    if (!belongsToRuntime(holder)) this.#observer?.watching(real, site);
    return point.watching(wrapper, site.at);
  }
}

module.exports = { Methods, rewrittenMark };
