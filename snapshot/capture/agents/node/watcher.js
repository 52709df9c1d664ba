// What rewritten code calls. Each watched call has an object of its own, so entries and exits
// pair up under recursion, exceptions and `await`.
'use strict';

const { isMainThread, threadId } = require('node:worker_threads');
const { callerPosition } = require('./caller.js');
const { ownValue, shapeOf, unproxied } = require('./shapes.js');
const { Walker } = require('./walker.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {() => unknown} Reader */
/** @typedef {[string, unknown][]} Roots */
/** @typedef {{ at: string, role: string, params: string[], places: [number, string][] }} CallSite */
/** @typedef {{ at: string, place: number, params: string[], variables: string[] }} LineSite */

/**
 * A variable as a list of one root, or of none if it cannot be read yet.
 * @param {string} name
 * @param {Reader | null | undefined} reader
 * @returns {Roots}
 */
function read(name, reader) {
  try {
    return reader ? [[name, reader()]] : [];
  } catch {
    return [];
  }
}

/** @param {Reader | null} reader */
function receiver(reader) {
  return read('this', reader).filter(
    ([, value]) => value && typeof value === 'object' && value !== globalThis,
  );
}

/**
 * @param {Reader | null} reader
 * @param {string} name
 */
function receiverIs(reader, name) {
  const self = unproxied(receiver(reader)[0]?.[1]);
  // A derived constructor has no `this` yet; it is asked again at its exit.
  return !self || shapeOf(self).classes.includes(name);
}

/**
 * @param {unknown} owner
 * @param {string} name
 */
function member(owner, name) {
  const object = /** @type {object} */ (unproxied(owner));
  if (!Object.hasOwn(object, name)) throw new ReferenceError(name);
  return ownValue(object, name);
}

/** One call of a watched function. */
class Call {
  /** The `Class.*` breakpoints that this call is inside of while it runs. @type {Breakpoint[]} */
  classes = [];
  /** @type {((event: string, outcome: unknown) => void)[]} */
  exits = [];
  #depths;
  #running = false;
  #event = 'exit';
  /** @type {unknown} */
  #outcome;

  /** @param {Int32Array} depths */
  constructor(depths) {
    this.#depths = depths;
  }

  /** @param {unknown} result */
  give(result) {
    this.#outcome = result;
    return result;
  }

  /** @param {unknown} exception */
  fail(exception) {
    this.#event = 'throw';
    this.#outcome = exception;
  }

  /** @param {unknown} [value] */
  resume(value) {
    if (!this.#running) this.#step(1);
    return value;
  }

  /** @param {unknown} [value] */
  suspend(value) {
    if (this.#running) this.#step(-1);
    return value;
  }

  leave() {
    this.suspend();
    for (const exit of this.exits) exit(this.#event, this.#outcome);
  }

  /** @param {1 | -1} change */
  #step(change) {
    for (const { number } of this.classes) this.#depths[number] = (this.#depths[number] ?? 0) + change;
    this.#running = change > 0;
  }
}

/** One thread's breakpoints. */
class Watcher {
  #channel;
  #walker;
  #depths;
  #nextCall;
  /** For each `--root`, whether any dump had it; empty before the first. @type {Map<string, boolean>} */
  #rootsFound = new Map();

  /** @param {import('./channel.js').Channel} channel */
  constructor(channel) {
    const { firstId, request } = channel;
    this.#channel = channel;
    this.#walker = new Walker({
      maxObjects: request.max_objects ?? Infinity,
      firstId,
      statics: request.statics,
    });
    this.#depths = new Int32Array(channel.breakpoints.length);
    this.#nextCall = firstId;
  }

  /**
   * @param {CallSite} site
   * @param {Reader | null} self
   * @param {unknown[]} values
   * @param {Reader[]} globals
   */
  enter(site, self, values, globals) {
    const call = new Call(this.#depths);
    for (const [number, required] of site.places) {
      const place = this.#channel.breakpoints[number];
      const applies = () => !required || receiverIs(self, required);
      if (!place || !applies()) continue;
      if (place.kind === 'class') call.classes.push(place);
      if (this.#depths[number]) continue;
      const constructs = place.kind === 'class' && site.role === 'constructor';
      /** @type {(header: object, outcome: Roots, entry: Function) => void} */
      const dump = (header, outcome, entry) => {
        /** @type {Roots} */
        const given = site.params.map((name, index) => [name, values[index]]);
        const roots = [...receiver(self), ...given, ...outcome];
        this.#dump(
          place,
          { at: site.at, ...header, params: site.params, caller: callerPosition(entry, 1) },
          roots,
          globals,
        );
      };
      const settled = place.when === 'exit' || constructs ? undefined : this.#begin(place);
      if (settled) dump({ event: 'entry', ...settled }, [], this.enter);
      if (place.when !== 'exit' && !settled?.call) continue;
      call.exits.push((event, outcome) => {
        // A constructor that failed has built nothing.
        const header =
          settled ?? ((constructs && event === 'throw') || !applies() ? undefined : this.#begin(place));
        if (header)
          dump({ event, ...header }, [[event === 'exit' ? 'result' : 'exception', outcome]], call.leave);
      });
    }
    call.resume();
    return call;
  }

  /**
   * @param {LineSite} site
   * @param {Reader | null} self
   * @param {Reader[]} readers
   * @param {Reader[]} globals
   */
  reach({ at, place: number, params, variables }, self, readers, globals) {
    const place = this.#channel.breakpoints[number];
    const counted = place && this.#begin(place);
    if (!counted) return;
    const locals = variables.flatMap((name, index) => read(name, readers[index]));
    const header = { at, event: 'line', ...counted, params, caller: callerPosition(this.reach, 1) };
    this.#dump(place, header, [...receiver(self), ...locals], globals);
  }

  /** Reports as the thread ends. */
  finish() {
    this.#channel.send({ hits: this.#channel.hits });
    for (const [name, found] of this.#rootsFound) {
      if (!found)
        this.#channel.send({ error: `--root ${name}: the watched code can see no variable of that name` });
    }
  }

  /**
   * Counts a hit, and gives the header's members for it if it is to be dumped.
   * @param {Breakpoint} place
   */
  #begin(place) {
    const hit = this.#channel.countHit(place);
    return hit ? { hit, call: place.when === 'call' ? this.#nextCall++ : undefined } : undefined;
  }

  /**
   * @param {Breakpoint} place
   * @param {object} header
   * @param {Roots} variables
   * @param {Reader[]} globals
   */
  #dump(place, header, variables, globals) {
    const named = this.#channel.request.roots.flatMap((name, index) => {
      const [start] = read(name, globals[index]);
      const root = read(name, start && (() => name.split('.').slice(1).reduce(member, start[1])));
      this.#rootsFound.set(name, this.#rootsFound.get(name) || root.length > 0);
      return root;
    });
    const thread = isMainThread ? 'main' : `worker-${threadId}`;
    const roots = new Map([...named, ...variables]);
    this.#channel.sendDump(place, { ...header, thread }, (write) => this.#walker.walk(roots, write));
  }
}

module.exports = { Watcher };
