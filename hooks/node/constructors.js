// Hears of new instances. A class that the tests already hold cannot be wrapped, so its constructor gets breakpoints.
'use strict';

const { isProxy } = require('node:util').types;
const { hasInspector } = require('./agent/inspector.js');
const { declarationOf } = require('./agent/shapes.js');
const { isNative } = require('./agent/values.js');
const { breakpoints } = require('./breakpoints.js');

/** @typedef {(instance: object, constructor: Function, hasEnded: boolean) => void} Listener */
/** @typedef {import('./breakpoints.js').Location} Location */

/** `this.clear = () => ...`, as people and compilers write it. */
const METHOD_ASSIGNMENT =
  /^this\.([\w$]+)\s*=\s*(?:\/\*.*?\*\/\s*)?(?:__name\()?(?:async\b\s*)?(?:function\b|(?:\([^()]*\)|[\w$]+)\s*=>)/;
const sourceOf = Function.prototype.toString;

/** The listeners of each class that has breakpoints. @type {Map<Function, Set<Listener>>} */
const listeners = new Map();
/** The field of a class that its constructor may hand out before any breakpoint. @type {WeakMap<Function, string>} */
const lateFields = new WeakMap();

/**
 * What the breakpoints call.
 * @param {Function} constructor
 * @param {unknown} instance
 * @param {boolean} hasEnded
 * @param {string} [assigned] The name of the method that the next statement gives the instance.
 */
function report(constructor, instance, hasEnded, assigned) {
  if (!instance || typeof instance !== 'object') return;
  // Classes that one factory made share their text, and so their breakpoints.
  if (!isProxy(instance) && !Object.prototype.isPrototypeOf.call(constructor.prototype, instance)) return;
  for (const listener of listeners.get(constructor) ?? []) listener(instance, constructor, hasEnded);
  if (!assigned || isProxy(instance) || assigned in instance) return;
  // V8 may have no place for a breakpoint between the assignment and the method's first use.
  Reflect.defineProperty(instance, assigned, {
    configurable: true,
    set(value) {
      Reflect.defineProperty(instance, assigned, { value, writable: true, enumerable: true });
      report(constructor, instance, false);
    },
  });
}

/**
 * The places at which an instance has just been given a method of its own, or is about to be. Such a method must be
 * wrapped before the constructor hands it out as a listener, or else the program could never remove that listener.
 * @param {Function} constructor
 * @param {Location} start Where the constructor starts.
 * @returns {(Location & { assigned?: string })[]}
 */
function placesOfOwnMethods(constructor, start) {
  const text = sourceOf.call(constructor);
  if (!/=>|=\s*(?:async\s+)?function\b/.test(text)) return [];
  const script = breakpoints().scriptOf(start);
  const statements = breakpoints()
    .placesFrom(start)
    .filter(({ type }) => !type)
    .map((at) => ({
      ...at,
      assigned: METHOD_ASSIGNMENT.exec(script.source.slice(script.offsetOf(at)))?.[1],
    }));
  const [firstField] = declarationOf(constructor).fields;
  if (!firstField) return statements;
  // V8 runs the fields' initialisers as a function of their own.
  const classStart = script.source.lastIndexOf(text, script.offsetOf(start));
  const { line, column } = script.lines.locate(classStart + firstField.offset);
  const initialisers = breakpoints().placesFrom({ ...start, lineNumber: line, columnNumber: column });
  return [...statements, ...initialisers.filter(({ type }) => type !== 'call')];
}

/** @param {Function} constructor */
function setBreakpoints(constructor) {
  /** @type {(hasEnded: boolean, assigned?: string) => (instance: unknown) => void} */
  const reporter = (hasEnded, assigned) => (instance) => report(constructor, instance, hasEnded, assigned);
  if (!declarationOf(constructor).hasBody) {
    // This is hit after the fields have been set; in a subclass it is too early to have a `this`.
    breakpoints().onCall(constructor, 'this', reporter(true));
    return;
  }
  const start = breakpoints().startOf(constructor);
  for (const location of breakpoints().placesFrom(start))
    if (location.type === 'return') breakpoints().at(location, 'this', reporter(true));
  for (const { assigned, ...location } of placesOfOwnMethods(constructor, start)) {
    try {
      breakpoints().at(location, 'this', reporter(false, assigned));
    } catch {
      // Node 26 cannot find the end of the last field once it has collected a CommonJS file's outer function.
      const name = declarationOf(constructor).fields.at(-1)?.name ?? '';
      if (sourceOf.call(constructor).includes(`this.${name}`)) lateFields.set(constructor, name);
    }
  }
}

/**
 * Calls a listener when a class's constructor ends, and perhaps earlier with the unfinished instance.
 * @param {Function} constructor Not a proxy.
 * @param {Listener} listener
 * @returns {boolean} Whether that is possible.
 */
function listen(constructor, listener) {
  if (isNative(constructor) || !hasInspector()) return false;
  try {
    if (!listeners.has(constructor)) setBreakpoints(constructor);
  } catch {
    return false;
  }
  listeners.set(constructor, (listeners.get(constructor) ?? new Set()).add(listener));
  return true;
}

/**
 * After the last listener has stopped, the caller must remove the breakpoints.
 * @param {Listener} listener
 */
function stopListening(listener) {
  for (const set of listeners.values()) set.delete(listener);
  if ([...listeners.values()].every((set) => set.size === 0)) listeners.clear();
}

module.exports = { lateFields, listen, stopListening };
