// Hears of the calls that go past a wrapper, through a reference that was taken before the watch began:
//
//   const early = box.put.bind(box);
//   watch('box.als', Box);
//   early(-1);
//
// Each wrapped function gets a breakpoint on its first statement. If the innermost running call is not of that
// function, no wrapper has announced it, and a *direct* call begins. It ends at a breakpoint on a `return`.
// An exception passes no breakpoint, so a direct call that has left the stack ends before the next call begins.
'use strict';

const { isAsyncFunction, isGeneratorFunction } = require('node:util').types;
const { hasInspector } = require('./agent/inspector.js');
const { unproxied } = require('./agent/proxies.js');
const { programFrames } = require('./agent/stack.js');
const { boundNames, parametersOf, syntaxOf, traverse } = require('./agent/syntax.js');
const { isObject } = require('./agent/values.js');
const { isCompiledAsync } = require('./agent/wrappers.js');
const { breakpoints, keyOf } = require('./breakpoints.js');

/** @typedef {import('./agent/watcher.js').Invocation} Invocation */
/** @typedef {import('./agent/watcher.js').Observer} Observer */
/** @typedef {import('./agent/watcher.js').Site} Site */
/** @typedef {import('./breakpoints.js').Location} Location */

/**
 * Where a function's breakpoints go, and what they read.
 * @typedef {object} Plan
 * @property {Location} entry
 * @property {Location[]} returns
 * @property {boolean} isEntryInLoop If so, one call may reach it many times.
 * @property {boolean} suspends Whether it is `async` or a generator.
 * @property {boolean} hidesEnd Whether it was compiled to return before its statements have run.
 * @property {string[]} params
 * @property {string} values Code that gives the possible receivers, and the arguments.
 */

/**
 * A function's code, which several methods may share.
 * @typedef {object} Original
 * @property {Plan} plan
 * @property {Map<string, Site>} sites By their names.
 * @property {(() => void) | undefined} removeEntry
 * @property {(() => void)[]} removeReturns
 */

/** @typedef {{ original: Original | undefined, receiver: unknown }} Underway */

/**
 * @typedef {object} Direct
 * @property {Original} original
 * @property {unknown} receiver
 * @property {import('./agent/call.js').Call} call
 * @property {number} depth The number of frames from its own outwards.
 * @property {string} trail What those frames are.
 */

/** A breakpoint is slow, so after this many idle hits it is taken away until the outermost call has ended. */
const MOST_IDLE_HITS = 16;
const LOOP = /^(?:For|While|DoWhile)/;
const NAME_OF_RECEIVER = /\b(?:_this\d*|self|that)\b/g;
const sourceOf = Function.prototype.toString;

/** @type {WeakMap<Function, Plan | undefined>} */
const plans = new WeakMap();

/**
 * @param {Function} method
 * @returns {Plan | undefined} Nothing if it has no statement.
 */
function makePlan(method) {
  const syntax = syntaxOf(method);
  if (!syntax?.params) return undefined;
  const [text, start] = [sourceOf.call(method), breakpoints().startOf(method)];
  const script = breakpoints().scriptOf(start);
  const shift = script.source.lastIndexOf(text, script.offsetOf(start)) + text.length - syntax.end;
  const places = breakpoints().placesFrom(start);
  const entry = places.find((place) => script.offsetOf(place) >= syntax.body.start + shift);
  if (!entry || entry.type === 'return') return undefined;
  const offset = script.offsetOf(entry) - shift;
  let isEntryInLoop = false;
  traverse(syntax.body, (node) => {
    const isAround = node.start <= offset && offset < node.end;
    isEntryInLoop ||= isAround && LOOP.test(node.type);
    return isAround;
  });
  const params = parametersOf(syntax);
  const others = [...new Set(text.match(NAME_OF_RECEIVER))].map(
    (name) => `(() => { try { return ${name}; } catch {} })()`,
  );
  const values = params.map(({ variable, pattern }) => variable ?? `{${boundNames(pattern)}}`);
  return {
    entry,
    returns: places.filter(({ type }) => type === 'return'),
    isEntryInLoop,
    suspends: isAsyncFunction(method) || isGeneratorFunction(method),
    hidesEnd: isCompiledAsync(method),
    params: params.map(({ root }) => root),
    values: `[this, ${others}], [${values}]`,
  };
}

/** The stack, from the innermost frame. */
function runningFrames() {
  return programFrames(Infinity).filter((frame) => !frame.isAsync());
}

/**
 * What stays the same about a call's frames for as long as it runs.
 * @param {NodeJS.CallSite[]} frames From its own outwards.
 */
function trailOf([own, ...callers]) {
  const places = callers.map((at) => `${at.getFileName()}:${at.getLineNumber()}:${at.getColumnNumber()}`);
  return [own?.getFunctionName(), ...places].join(' ');
}

/** @implements {Observer} */
class Originals {
  /** By the place of their first statement. @type {Map<string, Original>} */
  #byPlace = new Map();
  /** By the name of a site and the text of its function. @type {Map<string, Original | undefined>} */
  #byText = new Map();
  /** @type {WeakMap<Site, Original>} */
  #bySite = new WeakMap();
  /** The calls that are on the stack, with the innermost last. @type {Underway[]} */
  #running = [];
  /** The wrapped calls that have not ended, running or suspended. @type {Set<Underway>} */
  #wrapped = new Set();
  /** The direct calls that cannot be suspended, with the innermost last. @type {Direct[]} */
  #direct = [];
  /** Those that can, with the oldest first. @type {Direct[]} */
  #suspendable = [];
  /** The hits in this outermost call that began no direct call. @type {Map<Original, number>} */
  #idleHits = new Map();
  #watch;

  /**
   * @param {object} watch
   * @param {(object: object) => boolean} watch.isWatched
   * @param {(invocation: Invocation) => import('./agent/call.js').Call} watch.begin
   * @param {(site: Site) => boolean} watch.hasContract
   * @param {(site: Site, reason: string) => void} watch.refuse Hears of a direct call that cannot be checked.
   */
  constructor(watch) {
    this.#watch = watch;
  }

  /** @type {Observer['watching']} */
  watching(method, site) {
    // Each instance has arrow methods of its own, but they share their code.
    const key = `${site.at} ${sourceOf.call(method)}`;
    if (!this.#byText.has(key)) this.#byText.set(key, this.#originalOf(method));
    const original = this.#byText.get(key);
    original?.sites.set(site.at, site);
    if (original) this.#bySite.set(site, original);
    return !!original;
  }

  /** @type {Observer['beginning']} */
  beginning() {
    if (this.#direct.length > 0) this.#endThrown(runningFrames());
  }

  /** @type {Observer['listenerFor']} */
  listenerFor({ site, self, isWrapped }) {
    const underway = { original: this.#bySite.get(site), receiver: unproxied(self?.()) };
    if (isWrapped) this.#wrapped.add(underway);
    return {
      resume: () => void this.#running.push(underway),
      suspend: () => {
        this.#running.splice(this.#running.lastIndexOf(underway), 1);
        if (this.#running.length === 0) this.#wake();
      },
      leave: () => void this.#wrapped.delete(underway),
    };
  }

  /** Ends the direct calls that are still open. */
  conclude() {
    this.beginning();
    for (const direct of this.#suspendable.splice(0))
      this.#refuse(direct.original, 'did not return, so the state that it left is not known');
  }

  close() {
    for (const original of this.#byPlace.values()) this.#disarm(original);
    this.#idleHits.clear();
  }

  /** @param {Function} method */
  #originalOf(method) {
    if (!hasInspector()) return undefined;
    try {
      if (!plans.has(method)) plans.set(method, makePlan(method));
      const plan = plans.get(method);
      if (!plan) return undefined;
      const known = this.#byPlace.get(keyOf(plan.entry));
      /** @type {Original} */
      const original = known ?? { plan, sites: new Map(), removeEntry: undefined, removeReturns: [] };
      if (!known) this.#arm(original);
      this.#byPlace.set(keyOf(plan.entry), original);
      return original;
    } catch {
      // V8 has lost track of the function's place.
      return undefined;
    }
  }

  /** @param {Original} original */
  #arm(original) {
    original.removeEntry ??= breakpoints().at(original.plan.entry, original.plan.values, (receivers, values) =>
      this.#entered(original, this.#watchedAmong(receivers), values),
    );
  }

  /** @param {Original} original */
  #disarm(original) {
    for (const remove of [original.removeEntry, ...original.removeReturns.splice(0)]) remove?.();
    original.removeEntry = undefined;
  }

  /** @param {Original} original */
  #noteIdleHit(original) {
    // Only a wrapped call is sure to be heard ending, and an open direct call needs its breakpoints.
    if (this.#running.length === 0 || this.#direct.length + this.#suspendable.length > 0) return;
    const hits = (this.#idleHits.get(original) ?? 0) + 1;
    this.#idleHits.set(original, hits);
    if (hits > MOST_IDLE_HITS) this.#disarm(original);
  }

  #wake() {
    for (const original of this.#idleHits.keys()) this.#arm(original);
    this.#idleHits.clear();
  }

  /** @param {unknown[]} receivers */
  #watchedAmong(receivers) {
    return receivers.map(unproxied).find((object) => isObject(object) && this.#watch.isWatched(object));
  }

  /**
   * @param {Original} original
   * @param {object | undefined} receiver
   * @param {unknown[]} values
   */
  #entered(original, receiver, values) {
    const { plan } = original;
    // A call that threw may have had the very frame that this one has.
    if (this.#direct.length > 0) this.#endThrown(runningFrames().slice(plan.isEntryInLoop ? 0 : 1));
    /** @param {Underway} other */
    const isSame = (other) => other.original === original && other.receiver === receiver;
    const mayBeResumed = plan.suspends && plan.isEntryInLoop;
    const underway = mayBeResumed ? [...this.#wrapped, ...this.#suspendable] : this.#running.slice(-1);
    if (!receiver || underway.some(isSame)) return this.#noteIdleHit(original);
    const sites = [...original.sites.values()];
    if (sites.some(this.#watch.hasContract)) this.#refuse(original, 'its contract needs a wrapped call');
    else if (plan.hidesEnd) this.#refuse(original, 'its compiled code does not show when it ends');
    else this.#begin(original, sites[0], receiver, values);
    return undefined;
  }

  /**
   * @param {Original} original
   * @param {Site} site
   * @param {object} receiver
   * @param {unknown[]} values
   */
  #begin(original, site, receiver, values) {
    const { plan } = original;
    const frames = runningFrames();
    const call = this.#watch.begin({
      site,
      self: () => receiver,
      named: () => plan.params.map((name, index) => [name, values[index]]),
      globals: [],
      frame: plan.suspends ? frames[0]?.getFunctionName()?.split('.').at(-1) : undefined,
    });
    if (call.listeners.length === 0) return;
    const direct = { original, receiver, call, depth: frames.length, trail: trailOf(frames) };
    (plan.suspends ? this.#suspendable : this.#direct).push(direct);
    // Its suspensions are not heard, so the watcher tells by the stack whether it is running.
    if (plan.suspends) call.suspend();
    if (original.removeReturns.length > 0) return;
    /** @param {unknown[]} receivers */
    const returned = (receivers) => this.#returned(original, this.#watchedAmong(receivers));
    for (const place of plan.returns) original.removeReturns.push(breakpoints().at(place, plan.values, returned));
  }

  /**
   * @param {Original} original
   * @param {object | undefined} receiver
   */
  #returned(original, receiver) {
    /** @param {Underway} other */
    const isSame = (other) => other.original === original && other.receiver === receiver;
    if (original.plan.suspends) {
      // If this may be the end of a wrapped call, the direct one stays open and is refused in the end.
      const position = [...this.#wrapped].some(isSame) ? -1 : this.#suspendable.findIndex(isSame);
      if (position >= 0) this.#suspendable.splice(position, 1)[0].call.leave();
    } else if (this.#direct.length > 0) {
      const frames = runningFrames();
      this.#endThrown(frames);
      const last = this.#direct.at(-1);
      if (last?.depth === frames.length && isSame(last)) this.#direct.pop()?.call.leave();
    }
  }

  /** @param {NodeJS.CallSite[]} frames The present stack. */
  #endThrown(frames) {
    for (let last; (last = this.#direct.at(-1)); ) {
      if (frames.length >= last.depth && trailOf(frames.slice(-last.depth)) === last.trail) return;
      this.#direct.pop();
      last.call.fail(undefined);
      try {
        last.call.leave();
      } catch {
        // The watch has kept the failure, which is not that of the call that is now beginning.
      }
    }
  }

  /**
   * @param {Original} original
   * @param {string} reason
   */
  #refuse({ sites }, reason) {
    const all = [...sites.values()];
    this.#watch.refuse(all.find(this.#watch.hasContract) ?? all[0], reason);
  }
}

module.exports = { Originals };
