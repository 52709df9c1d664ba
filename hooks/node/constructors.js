// Hears of new instances. A class that the tests already hold cannot be wrapped, so its constructor gets
// breakpoints in the inspector. Their conditions call this module and are false, so nothing ever pauses.
'use strict';

const { isProxy } = require('node:util').types;
const { Inspector, hasInspector } = require('./agent/inspector.js');
const { declarationOf } = require('./agent/shapes.js');
const { Lines } = require('./agent/source-maps.js');
const { isNative } = require('./agent/values.js');

/** @typedef {(instance: object, constructor: Function, hasEnded: boolean) => void} Listener */
/** @typedef {{ scriptId: string, lineNumber: number, columnNumber: number, type?: string }} Location */

const SLOT = Symbol.for('embee.constructing');
/** `this.clear = () => ...`, as people and compilers write it. */
const METHOD_ASSIGNMENT =
  /^this\.([\w$]+)\s*=\s*(?:\/\*.*?\*\/\s*)?(?:__name\()?(?:async\b\s*)?(?:function\b|(?:\([^()]*\)|[\w$]+)\s*=>)/;
const sourceOf = Function.prototype.toString;

/** @type {Inspector | undefined} */
let inspector;
/** The listeners of each class that has breakpoints. @type {Map<Function, Set<Listener>>} */
const listeners = new Map();
/** @type {Function[]} */
const numbered = [];
/** The field of a class that its constructor may hand out before any breakpoint. @type {WeakMap<Function, string>} */
const lateFields = new WeakMap();

/**
 * What the breakpoints' conditions call.
 * @param {number} number
 * @param {unknown} instance
 * @param {boolean} hasEnded
 * @param {string} [assigned] The name of the method that the next statement gives the instance.
 */
function report(number, instance, hasEnded, assigned) {
  if (!instance || typeof instance !== 'object') return;
  for (const listener of listeners.get(numbered[number]) ?? [])
    listener(instance, numbered[number], hasEnded);
  if (!assigned || isProxy(instance) || assigned in instance) return;
  // V8 may have no place for a breakpoint between the assignment and the method's first use.
  Reflect.defineProperty(instance, assigned, {
    configurable: true,
    set(value) {
      Reflect.defineProperty(instance, assigned, { value, writable: true, enumerable: true });
      report(number, instance, false);
    },
  });
}

/**
 * The places at which an instance has just been given a method of its own, or is about to be. Such a method must be
 * wrapped before the constructor hands it out as a listener, or else the program could never remove that listener.
 * @param {Inspector} session
 * @param {Function} constructor
 * @param {Location} start Where the constructor starts.
 * @returns {(Location & { assigned?: string })[]}
 */
function placesOfOwnMethods(session, constructor, start) {
  const text = sourceOf.call(constructor);
  if (!/=>|=\s*(?:async\s+)?function\b/.test(text)) return [];
  const { scriptSource } = session.ask('Debugger.getScriptSource', { scriptId: start.scriptId });
  const lines = new Lines(scriptSource);
  const offsetOf = (/** @type {Location} */ at) => lines.offsetOf(at.lineNumber, at.columnNumber);
  const statements = placesIn(session, start)
    .filter(({ type }) => !type)
    .map((at) => ({ ...at, assigned: METHOD_ASSIGNMENT.exec(scriptSource.slice(offsetOf(at)))?.[1] }));
  const [firstField] = declarationOf(constructor).fields;
  if (!firstField) return statements;
  // V8 runs the fields' initialisers as a function of their own.
  const { line, column } = lines.locate(scriptSource.lastIndexOf(text, offsetOf(start)) + firstField.offset);
  const initialisers = placesIn(session, { ...start, lineNumber: line, columnNumber: column });
  return [...statements, ...initialisers.filter(({ type }) => type !== 'call')];
}

/**
 * The places for a breakpoint, from one on to the end of its function.
 * @param {Inspector} session
 * @param {Location} start
 * @returns {Location[]}
 */
function placesIn(session, start) {
  return session.ask('Debugger.getPossibleBreakpoints', { start, restrictToFunction: true }).locations;
}

/**
 * @param {Inspector} session
 * @param {Function} constructor
 */
function setBreakpoints(session, constructor) {
  const number = numbered.push(constructor) - 1;
  /** @type {(hasEnded: boolean, assigned?: string) => string} */
  const condition = (hasEnded, assigned = '') =>
    `void globalThis[Symbol.for('${SLOT.description}')](${number}, this, ${hasEnded}, '${assigned}')`;
  session.exposing(constructor, (remote) => {
    const { objectId } = remote();
    if (!declarationOf(constructor).hasBody) {
      // This is hit after the fields have been set; in a subclass it is too early to have a `this`.
      session.ask('Debugger.setBreakpointOnFunctionCall', { objectId, condition: condition(true) });
      return;
    }
    const { internalProperties } = session.ask('Runtime.getProperties', { objectId, ownProperties: true });
    const start = internalProperties.find((/** @type {any} */ { name }) => name === '[[FunctionLocation]]')
      .value.value;
    for (const location of placesIn(session, start).filter(({ type }) => type === 'return'))
      session.ask('Debugger.setBreakpoint', { location, condition: condition(true) });
    for (const { assigned, ...location } of placesOfOwnMethods(session, constructor, start)) {
      try {
        session.ask('Debugger.setBreakpoint', { location, condition: condition(false, assigned) });
      } catch {
        // Node 26 cannot find the end of the last field once it has collected a CommonJS file's outer function.
        const name = declarationOf(constructor).fields.at(-1)?.name ?? '';
        if (sourceOf.call(constructor).includes(`this.${name}`)) lateFields.set(constructor, name);
      }
    }
  });
}

/**
 * Calls a listener when a class's constructor ends, and perhaps earlier with the unfinished instance.
 * @param {Function} constructor Not a proxy.
 * @param {Listener} listener
 * @returns {boolean} Whether that is possible.
 */
function listen(constructor, listener) {
  if (isNative(constructor) || !hasInspector()) return false;
  if (!inspector) {
    inspector = new Inspector();
    inspector.ask('Debugger.enable');
    Object.defineProperty(globalThis, SLOT, { value: report, configurable: true });
  }
  try {
    if (!listeners.has(constructor)) setBreakpoints(inspector, constructor);
  } catch {
    // Classes that one factory made share their text, and the first has the breakpoints.
    return false;
  }
  listeners.set(constructor, (listeners.get(constructor) ?? new Set()).add(listener));
  return true;
}

/** @param {Listener} listener */
function stopListening(listener) {
  for (const set of listeners.values()) set.delete(listener);
  if ([...listeners.values()].some((set) => set.size > 0)) return;
  inspector?.close();
  inspector = undefined;
  listeners.clear();
  numbered.length = 0;
  Reflect.deleteProperty(globalThis, SLOT);
}

module.exports = { lateFields, listen, stopListening };
