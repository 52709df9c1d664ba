// Hears of new instances. A class that the tests already hold cannot be wrapped, so its constructor gets
// breakpoints in the inspector. Their conditions call this module and are false, so nothing ever pauses.
'use strict';

const { Inspector } = require('./agent/inspector.js');
const { declarationOf } = require('./agent/shapes.js');
const { isNative } = require('./agent/values.js');

/** @typedef {(instance: object, constructor: Function, hasEnded: boolean) => void} Listener */

const SLOT = Symbol.for('embee.constructing');
const sourceOf = Function.prototype.toString;

/** @type {Inspector | undefined} */
let inspector;
/** The listeners of each class that has breakpoints. @type {Map<Function, Set<Listener>>} */
const listeners = new Map();
/** @type {Function[]} */
const numbered = [];

/**
 * @param {number} number
 * @param {unknown} instance
 * @param {boolean} hasEnded
 */
function report(number, instance, hasEnded) {
  if (!instance || typeof instance !== 'object') return;
  for (const listener of listeners.get(numbered[number]) ?? [])
    listener(instance, numbered[number], hasEnded);
}

/**
 * @param {Inspector} session
 * @param {Function} constructor
 */
function setBreakpoints(session, constructor) {
  const number = numbered.push(constructor) - 1;
  /** @param {boolean} hasEnded */
  const condition = (hasEnded) =>
    `void globalThis[Symbol.for('${SLOT.description}')](${number}, this, ${hasEnded})`;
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
    // An arrow method must be wrapped before the constructor's next statement hands it out as a listener.
    const mayHaveArrows = sourceOf.call(constructor).includes('=>');
    for (const { type, ...location } of session.ask('Debugger.getPossibleBreakpoints', {
      start,
      restrictToFunction: true,
    }).locations) {
      if (type === 'return' || (mayHaveArrows && !type)) {
        session.ask('Debugger.setBreakpoint', { location, condition: condition(type === 'return') });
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
  if (isNative(constructor) || !process.features.inspector) return false;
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

module.exports = { listen, stopListening };
