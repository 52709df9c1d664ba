// Checks objects as their methods run. The agent's watcher decides when, as it does in a capture: each class
// is a `Class.*` breakpoint, and each contract a breakpoint on both ends of a call.
'use strict';

const { liveHeirs } = require('./agent/hidden.js');
const { hasInspector } = require('./agent/inspector.js');
const { unproxied } = require('./agent/proxies.js');
const { constructorOf, declarationOf, ownName, prototypesOf } = require('./agent/shapes.js');
const { typedNames } = require('./agent/targets.js');
const { isNative, ownValue } = require('./agent/values.js');
const { Watcher } = require('./agent/watcher.js');
const { removeBreakpoints } = require('./breakpoints.js');
const { lateFields, listen, stopListening } = require('./constructors.js');
const { Originals } = require('./originals.js');
const { EmbeeError } = require('./server.js');
const { ConformanceError, checkerOf, warn } = require('./spec.js');

/** @typedef {import('./agent/channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./agent/class-point.js').ClassPoint} ClassPoint */
/** @typedef {import('./agent/watcher.js').Recorder} Recorder */

let lastCall = 0;
/** The watches that have not been stopped. @type {Set<Watch>} */
const running = new Set();

/**
 * Checks each state as it is taken, and throws from the watched call if the check fails.
 * @implements {Recorder}
 */
class Checks {
  made = 0;
  /** The first failure, which the program may have caught. @type {unknown} */
  failure;
  #checker;
  /** The entries of the calls in progress. @type {Map<number | undefined, import('./spec.js').State>} */
  #entries = new Map();
  /** @type {WeakSet<object>} */
  #counted = new WeakSet();

  /** @param {import('./spec.js').Checker} checker */
  constructor(checker) {
    this.#checker = checker;
    this.dumper = checker.dumper;
  }

  found() {}

  /** @param {Breakpoint} place */
  count(place) {
    return { call: place.when === 'call' ? ++lastCall : undefined };
  }

  /** @param {Breakpoint} place */
  lastLook(place) {
    return place.when === 'exit' && !this.failure ? 'all' : 'none';
  }

  /** @type {Recorder['record']} */
  record(place, { header, roots, options, invocation }) {
    const entry = this.#entries.get(header.call);
    this.#entries.delete(header.call);
    // A failed check is on its way out through the calls around it.
    const exception = roots.get('exception');
    if (exception instanceof ConformanceError || exception instanceof EmbeeError) {
      this.dumper.abandon(options?.held);
      return undefined;
    }
    const { dumped, ...state } = this.#checker.dump({ ...header, break: place.text }, roots, options);
    if (header.event === 'entry') {
      this.#entries.set(header.call, state);
      return dumped;
    }
    if (invocation && !this.#counted.has(invocation)) this.made += 1;
    if (invocation) this.#counted.add(invocation);
    try {
      this.#checker.require(entry ? [entry, state] : [state]);
    } catch (failure) {
      this.failure ??= failure;
      throw failure;
    }
    return dumped;
  }
}

/**
 * A breakpoint for each contract on one of the classes, and last one for all the classes together.
 * @param {string[]} contracts
 * @param {Function[]} classes
 * @returns {(Breakpoint & { classes: Function[] })[]}
 */
function placesFor(contracts, classes) {
  const common = { number: 0, file: '', line: 0 };
  const places = contracts.map((text) => {
    /** @type {Breakpoint} */
    const place = {
      ...common,
      text,
      when: 'call',
      kind: text.endsWith('.*') ? 'class' : 'function',
      name: text.replace(/\.\*$|\(.*/, ''),
    };
    return { ...place, classes: classes.filter((owner) => ownName(owner) === typedNames(place).owner) };
  });
  const text = classes.map((owner) => `${ownName(owner)}.*`).join(' ');
  const general = /** @type {const} */ ({ ...common, text, when: 'exit', kind: 'class', name: '', classes });
  return [...places.filter((place) => place.classes.length > 0), general].map((place, number) => ({
    ...place,
    number,
  }));
}

/**
 * Whether a class has a method, or gives one to each instance.
 * @param {Function} owner
 * @param {string} name
 */
function mayHaveMethod({ prototype }, name) {
  /** @param {object} at */
  const assigns = (at) =>
    Function.prototype.toString
      .call(constructorOf(at) ?? Object)
      .split(/[^\w$]+/)
      .includes(name);
  return (
    name !== 'constructor' &&
    [prototype, ...prototypesOf(prototype)].some((at) => Object.hasOwn(at, name) || assigns(at))
  );
}

class Watch {
  #checks;
  /** @type {Watcher} */
  #watcher;
  #originals;
  /** The breakpoint for all the classes. */
  #general;
  /** @type {WeakSet<object>} */
  #knownPrototypes = new WeakSet();

  /**
   * @param {import('./spec.js').Checker} checker
   * @param {Function[]} classes
   */
  constructor(checker, classes) {
    const places = placesFor(checker.contracts, classes);
    for (const place of places.filter(({ kind }) => kind === 'function')) {
      if (place.classes.some((owner) => mayHaveMethod(owner, typedNames(place).name))) continue;
      throw new EmbeeError(`the contract at \`${place.text}\` names no method of that class`);
    }
    this.#checks = new Checks(checker);
    this.#originals = new Originals({
      isWatched: (object) => this.#general.includes(object),
      begin: (invocation) => this.#watcher.begin(invocation),
      hasContract: (site) => site.places.some(([number]) => places[number].when === 'call'),
      refuse: ({ at }, reason) => {
        const call = `\`${at}\` was called through a reference that was taken before this watch began`;
        this.#checks.failure ??= new EmbeeError(`${call}, and ${reason}; start the watch earlier`);
      },
    });
    this.#watcher = new Watcher(places, this.#checks, this.#originals);
    this.#general = /** @type {ClassPoint} */ (this.#watcher.points[places.length - 1]);
    for (const owner of classes) {
      const numbers = places.filter((place) => place.classes.includes(owner)).map(({ number }) => number);
      this.#watcher.define(numbers, ownName(owner), () => owner, []);
    }
    // Only the heap knows a class's subclasses, and the instances whose arrow methods exist already.
    const heirs = classes.flatMap(({ prototype }) => [prototype, ...(hasInspector() ? liveHeirs(prototype) : [])]);
    for (const heir of heirs) this.#meet(heir);
    this.#general.adopt(heirs.filter((heir) => unproxied(heir) === heir && !this.#isPrototype(heir)));
    const { unwatchable } = this.account;
    warn(Object.entries(unwatchable).map(([method, reason]) => `\`${method}\` cannot be watched: ${reason}`));
    running.add(this);
  }

  get checks() {
    return this.#checks.made;
  }

  get account() {
    return this.#general.account.summary();
  }

  stop() {
    if (!running.delete(this)) return;
    try {
      this.#conclude();
    } finally {
      this.#watcher.close();
      this.#originals.close();
      stopListening(this.#constructing);
      if (running.size === 0) removeBreakpoints();
    }
    if (this.checks === 0) throw new EmbeeError('no watched method was called');
  }

  /** Reports for the watches that nobody has stopped. They go on, since a runner may have more files to run. */
  static concludeRunning() {
    for (const watching of running) watching.#conclude();
  }

  /** Takes the last look, and throws the first failure. */
  #conclude() {
    try {
      this.#originals.conclude();
      this.#watcher.lastLook();
      if (this.#checks.failure) throw this.#checks.failure;
    } finally {
      this.#checks.failure = undefined;
      this.#checks.dumper.release();
    }
  }

  /**
   * Watches the methods and the constructors of an instance or of a prototype.
   * @param {object} object
   */
  #meet(object) {
    if (unproxied(object) !== object) return;
    const isPrototype = this.#isPrototype(object);
    this.#watcher.scan(object, !isPrototype);
    for (const prototype of isPrototype ? [object, ...prototypesOf(object)] : prototypesOf(object)) {
      const constructor = this.#knownPrototypes.has(prototype) ? undefined : constructorOf(prototype);
      this.#knownPrototypes.add(prototype);
      if (constructor) this.#watchConstructor(constructor);
    }
  }

  /** @param {object} object */
  #isPrototype(object) {
    return this.#general.prototypes.has(object) || ownValue(constructorOf(object) ?? {}, 'prototype') === object;
  }

  /** @param {Function} constructor */
  #watchConstructor(constructor) {
    const at = `${ownName(constructor)}.constructor`;
    const isHeard = listen(constructor, this.#constructing);
    if (!this.#general.includes(constructor.prototype)) return;
    const { hasBody } = declarationOf(constructor);
    const parents = prototypesOf(constructor.prototype).map(constructorOf);
    // A subclass with no constructor of its own is heard of through its parent's.
    if (!isHeard || (!hasBody && parents.length > 1 && parents.every(isNative))) {
      this.#general.account.cannotWatch(at, 'it has no statement for a breakpoint');
    } else if (hasBody || parents.length <= 1) {
      this.#general.account.count(at, 0);
    }
  }

  /**
   * Leaves an arrow method to its breakpoints if wrapping it would come too late, and so change what the program does.
   * @param {object} instance
   * @param {Function} constructor
   */
  #spare(instance, constructor) {
    const name = lateFields.get(constructor) ?? '';
    const method = ownValue(instance, name);
    if (typeof method !== 'function' || !this.#general.wants(name)) return;
    for (const point of this.#watcher.points) point.heard.add(method);
    const [at, reason] = [`${ownName(constructor)}.${name}`, 'it is the last field; put another after it'];
    /** @type {import('./agent/watcher.js').Site} */
    const site = { at, role: 'method', params: [], places: [[this.#general.place.number, false]] };
    if (this.#originals.watching(method, site)) {
      this.#general.account.count(at, 0);
      return;
    }
    this.#general.account.cannotWatch(at, reason);
    warn([`\`${at}\` cannot be watched: ${reason}`]);
  }

  /** @type {import('./constructors.js').Listener} */
  #constructing = (instance, constructor, hasEnded) => {
    if (!this.#general.includes(unproxied(instance))) return;
    this.#spare(unproxied(instance), constructor);
    this.#meet(instance);
    if (!hasEnded) return;
    const places = /** @type {[number, boolean][]} */ ([[this.#general.place.number, false]]);
    const site = { at: `${ownName(constructor)}.constructor`, role: 'constructor', params: [], places };
    // The inspector swallows what this throws, so `stop` reports a failure.
    this.#watcher.enter(site, () => instance, [], []).leave();
  };
}

/**
 * @param {import('./spec.js').Spec | string | URL} spec
 * @param {Function[]} classes
 */
function watch(spec, ...classes) {
  const stray = classes.findIndex((owner) => typeof owner !== 'function' || !owner.prototype);
  if (stray >= 0) throw new EmbeeError(`argument ${stray + 2} of \`watch\` is not a class`);
  return new Watch(checkerOf(spec), classes.map(unproxied));
}

module.exports = { Watch, watch };
