// What rewritten code and wrappers call. It decides when a state is taken, for capture and for the test hook
// alike. What becomes of the state is up to a recorder.
'use strict';

const { Call } = require('./call.js');
const { ClassPoint } = require('./class-point.js');
const { exposePrivate } = require('./hidden.js');
const { Methods } = require('./methods.js');
const { isRunningProgram } = require('./opt-in.js');
const { CallPoint, receiverOf } = require('./points.js');
const { intercept, unproxied } = require('./proxies.js');
const { nameClass } = require('./shapes.js');
const { isObject, ownValue } = require('./values.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {() => unknown} Reader */
/** @typedef {[string, unknown][]} Roots */
/** @typedef {{ hit?: number, call?: number }} Hit */
/** @typedef {{ at: string, place: number, params: string[], variables: string[] }} LineSite */

/**
 * A watched function.
 * @typedef {object} Site
 * @property {string} at
 * @property {string} role
 * @property {string[]} params
 * @property {[number, boolean][]} places Each breakpoint, and whether the class that it names defines the function.
 */

/**
 * A call of one.
 * @typedef {object} Invocation
 * @property {Site} site
 * @property {Reader | null} self
 * @property {() => Roots} named The arguments.
 * @property {Reader[]} globals One for each `--root`.
 * @property {Function} [newTarget]
 * @property {boolean} [isWrapped] If so, the function has no frame on the stack when its state is taken.
 * @property {string} [frame] The name on the stack of a wrapped `async` method.
 */

/**
 * A state to take.
 * @typedef {object} Shot
 * @property {{ at: string, event: string, params?: string[], call?: number, test?: string }} header
 * @property {Map<string, unknown>} roots
 * @property {Reader[]} globals
 * @property {import('./dumper.js').Options} [options]
 * @property {Invocation} [invocation]
 */

/**
 * @typedef {object} Recorder
 * @property {import('./dumper.js').Dumper} dumper
 * @property {() => string | undefined} [runningTest] Its title.
 * @property {(place: Breakpoint) => void} found
 * @property {(place: Breakpoint) => Hit | undefined} count Counts a hit, and describes it if it is to be dumped.
 * @property {(place: Breakpoint, shot: Shot) => import('./dumper.js').Dumped | undefined} record
 * @property {(place: Breakpoint) => 'all' | 'dumped' | 'none'} lastLook Which instances get one.
 */

/**
 * What the hook has to know in order to hear of the calls that go past the wrappers.
 * @typedef {object} Observer
 * @property {(method: Function, site: Site) => boolean} watching Hears of a method, and says if it can follow that.
 * @property {() => void} beginning Hears that a call is about to begin.
 * @property {(invocation: Invocation) => import('./call.js').Listener} listenerFor
 */

/** A factory may define a class without end, and only the latest are still being given methods. */
const RECENT_CLASSES = 16;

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

/** One thread's breakpoints, or one hook's. */
class Watcher {
  /** @type {CallPoint[]} */
  points;
  #recorder;
  #methods;
  #observer;
  /** The global `gc`, and what has taken its place. */
  #gc = { original: globalThis.gc, own: globalThis.gc && this.collector(globalThis.gc) };
  /** @type {{ point: CallPoint, prototype: object }[]} */
  #recent = [];
  /** The `--root` variables as the latest definition of a class sees them. @type {Reader[]} */
  #globals = [];
  #isClosed = false;

  /**
   * @param {Breakpoint[]} places
   * @param {Recorder} recorder
   * @param {Observer} [observer] Present in the hook, where `close` takes the wrappers away.
   */
  constructor(places, recorder, observer) {
    this.#recorder = recorder;
    this.#observer = observer;
    this.points = places.map((place) =>
      place.kind === 'class'
        ? new ClassPoint(place, recorder, (object) => this.scan(object, true))
        : new CallPoint(place, recorder),
    );
    this.#methods = new Methods(
      (site, receiver, named, frame) =>
        this.begin({ site, self: () => receiver, named, globals: this.#globals, isWrapped: true, frame }),
      observer,
    );
    if (this.#gc.own) Reflect.set(globalThis, 'gc', this.#gc.own);
  }

  /**
   * V8's `gc`, made to let go of the watched instances first. A program that calls it is testing what stays alive.
   * @param {Function} gc
   */
  collector(gc) {
    return intercept(gc, (target, receiver, args) => {
      for (const point of this.points) if (point instanceof ClassPoint) point.sift(true);
      return Reflect.apply(target, receiver, args);
    });
  }

  /**
   * Hears of a class that breakpoints name, when it is defined and whenever it may have been given methods.
   * @param {number[]} numbers The breakpoints.
   * @param {string} name
   * @param {Reader | null} reader Gives the class, or an object that is its own single instance.
   * @param {Reader[]} globals
   */
  define(numbers, name, reader, globals) {
    const owner = unproxied(read(name, reader)[0]?.[1]);
    const prototype = typeof owner === 'function' ? unproxied(ownValue(owner, 'prototype')) : owner;
    if (isObject(prototype)) {
      if (prototype !== owner) nameClass(prototype, name);
      this.#globals = globals;
      for (const point of numbers.map((number) => this.points[number])) {
        if (point.prototypes.has(prototype)) continue;
        point.prototypes.add(prototype);
        this.#recent = [...this.#recent.slice(-RECENT_CLASSES), { point, prototype }];
        this.#methods.scan(point, prototype, false);
      }
    }
    for (const recent of this.#recent) this.#methods.scan(recent.point, recent.prototype, false);
  }

  /**
   * Hears how to read a class's private fields, from inside the class.
   * @param {Function} owner
   * @param {Record<string, import('./hidden.js').PrivateReader>} readers
   */
  expose(owner, readers) {
    exposePrivate(owner, readers);
  }

  /**
   * Watches the methods that an object has now.
   * @param {object} object
   * @param {boolean} isInstance Or else it is a prototype.
   */
  scan(object, isInstance) {
    if (!this.#isClosed) for (const point of this.points) this.#methods.scan(point, object, isInstance);
  }

  /**
   * @param {Site} site
   * @param {Reader | null} self
   * @param {unknown[]} values
   * @param {Reader[]} globals
   * @param {Function} [newTarget]
   */
  enter(site, self, values, globals, newTarget) {
    /** @type {Invocation['named']} */
    const named = () => site.params.map((name, index) => [name, values[index]]);
    return this.begin({ site, self, named, globals, newTarget });
  }

  /**
   * @param {LineSite} site
   * @param {Reader | null} self
   * @param {Reader[]} readers
   * @param {Reader[]} globals
   */
  reach({ at, place: number, params, variables }, self, readers, globals) {
    const { place } = this.points[number];
    const hit = isRunningProgram() ? undefined : this.#recorder.count(place);
    if (!hit) return;
    const receiver = receiverOf(self);
    const locals = variables.flatMap((name, index) => read(name, readers[index]));
    const roots = new Map(receiver ? [['this', receiver], ...locals] : locals);
    this.#recorder.record(place, { header: { at, event: 'line', ...hit, params }, roots, globals });
  }

  lastLook() {
    for (const point of this.points) if (point instanceof ClassPoint) point.lastLook();
  }

  close() {
    this.#isClosed = true;
    this.#methods.restore();
    for (const point of this.points) if (point instanceof ClassPoint) point.forgetInstances();
    if (this.#gc.own && globalThis.gc === this.#gc.own) Reflect.set(globalThis, 'gc', this.#gc.original);
  }

  /** @param {Invocation} invocation */
  begin(invocation) {
    const call = new Call();
    if (this.#isClosed || isRunningProgram()) return call;
    this.#observer?.beginning();
    for (const [number, isOwn] of invocation.site.places) {
      const listener = this.points[number].enter(invocation, isOwn);
      if (listener) call.listeners.push(listener);
    }
    if (this.#observer && call.listeners.length > 0) call.listeners.push(this.#observer.listenerFor(invocation));
    call.resume();
    return call;
  }
}

module.exports = { Watcher, read };
