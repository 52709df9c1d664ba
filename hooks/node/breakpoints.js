// Breakpoints in the inspector, for code that the tests already hold and that therefore cannot be wrapped.
// Their conditions call a listener and are false, so nothing ever pauses. A hit takes tens of microseconds.
'use strict';

const { Inspector } = require('./agent/inspector.js');
const { Lines } = require('./agent/source-maps.js');

/** @typedef {{ scriptId: string, lineNumber: number, columnNumber: number, type?: string }} Location */
/** @typedef {(...values: any[]) => void} Listener */

const SLOT = Symbol.for('embee.breakpoint');

/** @param {Location} location */
function keyOf({ scriptId, lineNumber, columnNumber }) {
  return `${scriptId}:${lineNumber}:${columnNumber}`;
}

/** The text of a script, and the offsets of places in it. */
class Script {
  /** @param {string} source */
  constructor(source) {
    this.source = source;
    this.lines = new Lines(source);
  }

  /** @param {Location} location */
  offsetOf({ lineNumber, columnNumber }) {
    return this.lines.offsetOf(lineNumber, columnNumber);
  }
}

class Breakpoints {
  #inspector = new Inspector();
  /** The listeners of each breakpoint, by its key. @type {Map<string, { id: string, listeners: Set<Listener> }>} */
  #set = new Map();
  /** @type {Map<string, Script>} */
  #scripts = new Map();
  #onCalls = 0;

  constructor() {
    this.#inspector.ask('Debugger.enable');
    /** @type {(key: string, ...values: unknown[]) => void} */
    const value = (key, ...values) => {
      for (const listener of [...(this.#set.get(key)?.listeners ?? [])]) listener(...values);
    };
    Object.defineProperty(globalThis, SLOT, { value, configurable: true });
  }

  /**
   * @param {Function} callable
   * @returns {Location}
   */
  startOf(callable) {
    return this.#inspector.exposing(callable, (remote) => {
      const request = { objectId: remote().objectId, ownProperties: true };
      const { internalProperties } = this.#inspector.ask('Runtime.getProperties', request);
      return internalProperties.find((/** @type {any} */ { name }) => name === '[[FunctionLocation]]').value
        .value;
    });
  }

  /**
   * The places for a breakpoint, from one on to the end of its function.
   * @param {Location} start
   * @returns {Location[]}
   */
  placesFrom(start) {
    return this.#inspector.ask('Debugger.getPossibleBreakpoints', { start, restrictToFunction: true })
      .locations;
  }

  /** @param {Location} location */
  scriptOf({ scriptId }) {
    const script =
      this.#scripts.get(scriptId) ??
      new Script(this.#inspector.ask('Debugger.getScriptSource', { scriptId }).scriptSource);
    this.#scripts.set(scriptId, script);
    return script;
  }

  /**
   * Calls a listener whenever a place is reached. The inspector swallows what that throws.
   * @param {Location} location
   * @param {string} values The listener's arguments, as code at that place. All its listeners get the same.
   * @param {Listener} listener
   * @returns {() => void} Takes the listener away.
   */
  at(location, values, listener) {
    return this.#add('Debugger.setBreakpoint', { location }, keyOf(location), values, listener);
  }

  /**
   * The same for the start of a function that has no text of its own.
   * @param {Function} callable
   * @param {string} values
   * @param {Listener} listener
   */
  onCall(callable, values, listener) {
    const [command, key] = ['Debugger.setBreakpointOnFunctionCall', `call ${++this.#onCalls}`];
    this.#inspector.exposing(callable, (remote) =>
      this.#add(command, { objectId: remote().objectId }, key, values, listener),
    );
  }

  close() {
    this.#inspector.close();
    this.#set.clear();
    Reflect.deleteProperty(globalThis, SLOT);
  }

  /**
   * @param {string} command
   * @param {object} target
   * @param {string} key
   * @param {string} values
   * @param {Listener} listener
   */
  #add(command, target, key, values, listener) {
    const condition = `void globalThis[Symbol.for('${SLOT.description}')]('${key}', ${values})`;
    const breakpoint = this.#set.get(key) ?? {
      id: this.#inspector.ask(command, { ...target, condition }).breakpointId,
      listeners: new Set(),
    };
    this.#set.set(key, breakpoint);
    breakpoint.listeners.add(listener);
    return () => {
      breakpoint.listeners.delete(listener);
      if (breakpoint.listeners.size > 0 || this.#set.get(key) !== breakpoint) return;
      this.#set.delete(key);
      this.#inspector.ask('Debugger.removeBreakpoint', { breakpointId: breakpoint.id });
    };
  }
}

/** @type {Breakpoints | undefined} */
let shared;

/** Those of all the running watches. */
function breakpoints() {
  return (shared ??= new Breakpoints());
}

function removeBreakpoints() {
  shared?.close();
  shared = undefined;
}

module.exports = { breakpoints, keyOf, removeBreakpoints };
