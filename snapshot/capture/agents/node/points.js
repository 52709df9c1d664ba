// A breakpoint on a function or a method, as it is at run time. `class-point.js` extends it for `Class.*`.
'use strict';

const { Account } = require('./account.js');
const { unproxied } = require('./proxies.js');
const { prototypesOf } = require('./shapes.js');

/** @typedef {import('./watcher.js').Invocation} Invocation */
/** @typedef {import('./watcher.js').Recorder} Recorder */
/** @typedef {import('./watcher.js').Roots} Roots */

/**
 * A call whose entry has been dumped, and whose exit must be too.
 * @typedef {{ hit: import('./watcher.js').Hit, held: import('./dumper.js').Held }} Opened
 */

/**
 * The receiver of a call, if it has one yet. A derived constructor has none before `super()`.
 * @param {(() => unknown) | null} reader
 * @returns {object | undefined}
 */
function receiverOf(reader) {
  try {
    const receiver = reader?.();
    return receiver && typeof receiver === 'object' && receiver !== globalThis ? receiver : undefined;
  } catch {
    return undefined;
  }
}

class CallPoint {
  /** The prototypes of the classes that the breakpoint names. @type {WeakSet<object>} */
  prototypes = new WeakSet();
  /** The methods that report to it. @type {WeakSet<Function>} */
  heard = new WeakSet();
  account = new Account();
  #isFound = false;
  #method;

  /**
   * @param {import('./channel.js').Breakpoint} place
   * @param {Recorder} recorder
   */
  constructor(place, recorder) {
    this.place = place;
    this.recorder = recorder;
    this.#method = place.name.slice(place.name.lastIndexOf('.') + 1);
  }

  /** @param {string | symbol} key */
  wants(key) {
    return key === this.#method && key !== 'constructor';
  }

  /**
   * Whether an object is an instance of a named class, or the prototype of one or of a subclass.
   * @param {object | undefined} object Not a proxy.
   */
  includes(object) {
    return (
      !!object && (this.prototypes.has(object) || prototypesOf(object).some((at) => this.prototypes.has(at)))
    );
  }

  /**
   * Notes that a method reports to this breakpoint.
   * @param {Function} method
   * @param {string} at
   */
  watching(method, at) {
    this.heard.add(method);
    this.account.count(at, 0);
    if (!this.#isFound) this.recorder.found(this.place);
    this.#isFound = true;
  }

  /**
   * @param {Invocation} invocation
   * @param {boolean} isOwn Whether the named class itself defines the method, so that any receiver counts.
   * @returns {import('./call.js').Listener | undefined}
   */
  enter(invocation, isOwn) {
    if (!isOwn && !this.includes(this.subjectOf(invocation))) return undefined;
    this.account.count(invocation.site.at, 1);
    const opened = this.open(invocation);
    if (!opened && this.place.when !== 'exit') return undefined;
    return { leave: (event, outcome) => void this.close(invocation, opened, event, outcome) };
  }

  /**
   * The instance that a call works on, behind any proxies; before it exists, its prototype.
   * @param {Invocation} invocation
   * @returns {object | undefined}
   */
  subjectOf({ self, newTarget }) {
    const prototype = newTarget && Reflect.getOwnPropertyDescriptor(unproxied(newTarget), 'prototype')?.value;
    return unproxied(receiverOf(self) ?? prototype);
  }

  /**
   * Dumps a call's entry, if the breakpoint wants that.
   * @param {Invocation} invocation
   * @returns {Opened | undefined}
   */
  open(invocation) {
    const hit = this.place.when === 'exit' ? undefined : this.recorder.count(this.place);
    const dumped = hit && this.#dump(invocation, { event: 'entry', ...hit }, [], { opensCall: !!hit.call });
    return hit?.call ? { hit, held: dumped?.held ?? [] } : undefined;
  }

  /**
   * Dumps a call's exit, if the breakpoint wants that.
   * @param {Invocation} invocation
   * @param {Opened | undefined} opened
   * @param {'exit' | 'throw'} event
   * @param {unknown} outcome
   */
  close(invocation, opened, event, outcome) {
    const hit = opened?.hit ?? (this.place.when === 'exit' ? this.recorder.count(this.place) : undefined);
    const options = { held: opened?.held, fingerprint: this.place.kind === 'class' };
    return (
      hit &&
      this.#dump(
        invocation,
        { event, ...hit },
        [[event === 'exit' ? 'result' : 'exception', outcome]],
        options,
      )
    );
  }

  /**
   * @param {Invocation} invocation
   * @param {{ event: string }} header
   * @param {Roots} outcome
   * @param {import('./watcher.js').Shot['options']} options
   */
  #dump(invocation, header, outcome, options) {
    const { site, self, named, globals } = invocation;
    const given = named();
    const receiver = receiverOf(self);
    const roots = new Map([
      ...(receiver ? [/** @type {const} */ (['this', receiver])] : []),
      ...given,
      ...outcome,
    ]);
    const params = given.map(([name]) => name);
    return this.recorder.record(this.place, {
      header: { at: site.at, ...header, params },
      roots,
      globals,
      options,
      invocation,
    });
  }
}

module.exports = { CallPoint, receiverOf };
