// A `Class.*` breakpoint at run time. An instance may be inconsistent while one of the class's methods runs,
// so only an outermost call is a hit. When `a.merge(b)` calls `b.clear()` and `log.add()`, the hit is the end
// of `merge`. Its dump has `a` and `b`; `log` is out of their reach, and then gets a dump of its own.
'use strict';

const { hasInspector } = require('./inspector.js');
const { Instances, constructionOf } = require('./instances.js');
const { CallPoint, receiverOf } = require('./points.js');
const { unproxied } = require('./proxies.js');
const { ownName, shapeOf } = require('./shapes.js');
const { programFrames } = require('./stack.js');
const { isPublic } = require('./targets.js');
const { isObject } = require('./values.js');

/** @typedef {import('./watcher.js').Invocation} Invocation */

/**
 * An outermost call, with the older instances that the calls inside it worked on, and by which method.
 * @typedef {{ touched: Map<object, string>, hasEnded: boolean }} Scope
 */

/** How far up the stack a wrapped `async` method is looked for. */
const RESUMPTION_DEPTH = 100;
/** How many changed instances are kept alive until the last look. */
const MOST_WAITING = 1 << 12;

class ClassPoint extends CallPoint {
  /** Readers of the `--root` variables, for dumps that no rewritten code asks for. @type {(() => unknown)[]} */
  globals = [];
  #instances = new Instances();
  /** The scope of each watched call that is on the stack. @type {Scope[]} */
  #running = [];
  /** Wrapped `async` calls, which cannot say when they resume. @type {Set<{ frame: string, scope: Scope }>} */
  #awaiting = new Set();
  #scan;

  /**
   * @param {import('./channel.js').Breakpoint} place
   * @param {import('./watcher.js').Recorder} recorder
   * @param {(instance: object) => void} scan Watches the methods that an instance has.
   */
  constructor(place, recorder, scan) {
    super(place, recorder);
    this.#scan = scan;
  }

  /**
   * @override
   * @param {string | symbol} key
   */
  wants(key) {
    if (typeof key === 'symbol') return /^(?:Symbol|nodejs)\.(?:asyncD|d)ispose$/.test(key.description ?? '');
    return key !== 'constructor' && isPublic(key);
  }

  /**
   * @override
   * @param {Invocation} invocation
   * @param {boolean} isOwn
   * @returns {import('./call.js').Listener | undefined}
   */
  enter(invocation, isOwn) {
    const { site, newTarget, frame } = invocation;
    const constructs = site.role === 'constructor';
    const subject = this.subjectOf(invocation);
    // A constructor function may also be called as a plain one, with no instance.
    if (!(isOwn && (newTarget || !constructs)) && !this.includes(subject)) return undefined;
    this.account.count(site.at, 1);
    if (invocation.globals.length > 0) this.globals = invocation.globals;

    const self = constructs ? undefined : subject;
    const outer = this.#around() ?? (self && this.#unfinishedConstruction(self));
    const scope = outer ?? { touched: new Map(), hasEnded: false };
    // Before a constructor there is no state to dump.
    const opened = outer || constructs ? undefined : this.open(invocation);
    const note = self && this.#instances.noteOf(self);
    const awaiting = frame ? { frame, scope } : undefined;
    if (note) note.openCalls += 1;
    if (note) note.test = this.recorder.runningTest?.();
    if (awaiting) this.#awaiting.add(awaiting);
    return {
      resume: () => void this.#running.push(scope),
      suspend: () => void this.#running.splice(this.#running.lastIndexOf(scope), 1),
      leave: (event, outcome) => {
        if (note) note.openCalls -= 1;
        if (awaiting) this.#awaiting.delete(awaiting);
        if (!outer) scope.hasEnded = true;
        // A call that was suspended may end inside another call, or after the one that started it.
        const around = opened ? undefined : (this.#running.at(-1) ?? (scope.hasEnded ? undefined : scope));
        if (around && around !== scope)
          for (const [object, at] of scope.touched) around.touched.set(object, at);
        if (constructs) this.#leaveConstructor(invocation, scope, around, event, outcome);
        else if (!around) this.#hit(self, scope, outcome, () => this.close(invocation, opened, event, outcome));
        else if (self && note?.madeIn !== around) around.touched.set(self, site.at);
      },
    };
  }

  /** Dumps the instances that have changed since their last dump, by whatever means. */
  lastLook() {
    const extent = this.recorder.lastLook(this.place);
    if (extent === 'none') return;
    for (const [object, isInCall] of this.#unsettled(extent === 'all')) if (!isInCall) this.#lookLast(object);
  }

  /**
   * Lets the garbage collector take the instances that need no last look, which are those that have not changed.
   * @param {boolean} isUrgent Whether the changed ones are to get their look now, so that they can go too.
   */
  sift(isUrgent) {
    if (hasInspector()) this.#instances.letGo(this.#stillNeeded(isUrgent));
  }

  /**
   * Gives a last look to instances that are older than the breakpoint, if they change from now on.
   * @param {object[]} objects
   */
  adopt(objects) {
    const { walker } = this.recorder.dumper;
    const before = walker.walks;
    for (const object of objects) {
      if (walker.lastWalkOf(object) > before) {
        this.#instances.glimpse(object);
      } else {
        this.#remember(object, { fingerprint: { hash: this.#walk(object).hash } });
        this.#instances.list(object);
      }
    }
  }

  forgetInstances() {
    this.#instances.clear();
  }

  /** @param {boolean} isUrgent */
  #stillNeeded(isUrgent) {
    /** @type {Set<object>} */
    const needed = new Set();
    if (this.recorder.lastLook(this.place) === 'none') return needed;
    // The program may be in the middle of changing one, so its look waits for the end if there is room.
    for (const [object, isInCall] of this.#unsettled(false)) {
      if (isInCall || (!isUrgent && needed.size < MOST_WAITING)) needed.add(object);
      else this.#lookLast(object);
    }
    this.recorder.dumper.release();
    return needed;
  }

  /**
   * The instances that have changed since their last dump, and those of which a call in progress hides that. An
   * instance that an earlier one reaches is left to the look at that one.
   * @param {boolean} withGlimpsed
   * @returns {Generator<[object, boolean]>} Each with whether it reaches a call in progress.
   */
  *#unsettled(withGlimpsed) {
    const { dumper } = this.recorder;
    const { walker } = dumper;
    dumper.release();
    const before = walker.walks;
    const inCall = new Set(this.#running.flatMap(({ touched }) => [...touched.keys()]));
    /** The walks that met a call in progress, and so show nothing. */
    const spoilt = new Set();
    for (const object of this.#instances.alive(withGlimpsed)) {
      const note = this.#instances.noteOf(object);
      const lastWalk = walker.lastWalkOf(object);
      if (note.hasFailed || note.openCalls > 0 || (lastWalk > before && !spoilt.has(lastWalk))) continue;
      const { objects, hash } = this.#walk(object);
      const isInCall = objects.some((reached) => inCall.has(reached) || this.#instances.isInCall(reached));
      if (isInCall) spoilt.add(walker.walks);
      if (isInCall || hash !== note.fingerprint?.hash) yield [object, isInCall];
    }
  }

  /** @param {object} object */
  #walk(object) {
    return this.recorder.dumper.walker.walk(new Map([['this', object]]), () => {}, { fingerprint: true });
  }

  /** @param {object} object */
  #lookLast(object) {
    this.#look(object, `${shapeOf(object).classes[0]}.*`);
  }

  /** The scope of the watched call that is running now, if there is one. */
  #around() {
    if (this.#running.length > 0 || this.#awaiting.size === 0) return this.#running.at(-1);
    const frames = programFrames(RESUMPTION_DEPTH).filter((frame) => !frame.isAsync());
    const names = new Set(frames.map((frame) => frame.getFunctionName()?.split('.').at(-1)));
    return [...this.#awaiting].find(({ frame }) => names.has(frame))?.scope;
  }

  /**
   * A scope for a call that comes from a constructor which is not watched, or from a field's initialiser.
   * @param {object} self
   * @returns {Scope | undefined}
   */
  #unfinishedConstruction(self) {
    const note = this.#instances.noteOf(self);
    if (note.isBuilt) return undefined;
    if (constructionOf(self, 0) !== 'done') return { touched: new Map(), hasEnded: false };
    note.isBuilt = true;
    this.#scan(self);
    return undefined;
  }

  /**
   * @param {Invocation} invocation
   * @param {Scope} scope
   * @param {Scope | undefined} around
   * @param {'exit' | 'throw'} event
   * @param {unknown} outcome
   */
  #leaveConstructor(invocation, scope, around, event, outcome) {
    const self = unproxied(receiverOf(invocation.self));
    if (!self) return;
    const note = this.#instances.noteOf(self);
    note.hasFailed = event === 'throw';
    note.test = this.recorder.runningTest?.();
    (around ?? scope).touched.delete(self);
    if (note.hasFailed) return;
    this.#scan(self);
    if (around) {
      note.madeIn = around;
      this.#instances.glimpse(self);
      return;
    }
    const { newTarget, site } = invocation;
    const isLast = newTarget && site.at === `${ownName(unproxied(newTarget))}.constructor`;
    const progress = isLast ? 'done' : constructionOf(self, 1);
    if (progress === 'running') {
      this.account.cannotWatch(`${shapeOf(self).classes[0]}.constructor`, 'it was not found in the source');
      this.#instances.glimpse(self);
      return;
    }
    note.isBuilt = progress === 'done';
    if (note.isBuilt && this.place.when === 'exit')
      this.#hit(self, scope, undefined, () => this.close(invocation, undefined, event, outcome));
    else if (this.recorder.lastLook(this.place) === 'all') this.#instances.list(self);
  }

  /**
   * Ends an outermost call.
   * @param {object | undefined} self
   * @param {Scope} scope
   * @param {unknown} result
   * @param {() => import('./dumper.js').Dumped | undefined} dump
   */
  #hit(self, scope, result, dump) {
    const { touched } = scope;
    const others = new Map(touched);
    if (touched.size > 0) touched.clear();
    const dumped = dump();
    if (!dumped || this.recorder.lastLook(this.place) === 'none') return;
    if (self) {
      this.#remember(self, dumped);
      this.#instances.list(self);
      this.#scan(self);
    }
    // An instance that the call made and returned is no scratch object.
    if (isObject(result) && this.#instances.wasMadeIn(result, scope)) this.#instances.list(result);
    for (const object of others.keys()) {
      const note = this.#instances.noteOf(object);
      if (note.hasFailed || note.openCalls > 0) others.delete(object);
      else this.#instances.glimpse(object);
    }
    if (others.size > 0) dumped.strikeOff(others);
    for (const [object, at] of others) {
      others.delete(object);
      this.#look(object, at)?.strikeOff(others);
    }
    if (this.#instances.isCrowded) this.sift(false);
  }

  /**
   * Dumps an instance outside any call of its own.
   * @param {object} object
   * @param {string} at
   */
  #look(object, at) {
    const { test } = this.#instances.noteOf(object);
    const shot = {
      header: { at, event: 'end', test },
      roots: new Map([['this', object]]),
      globals: this.globals,
    };
    const dumped = this.recorder.record(this.place, { ...shot, options: { fingerprint: true } });
    if (dumped) this.#remember(object, dumped);
    return dumped;
  }

  /**
   * @param {object} object
   * @param {{ fingerprint?: import('./dumper.js').Fingerprint }} dumped
   */
  #remember(object, { fingerprint }) {
    Object.assign(this.#instances.noteOf(object), { fingerprint, walk: this.recorder.dumper.walker.walks });
  }
}

module.exports = { ClassPoint };
