// The instances that a `Class.*` breakpoint has seen. None is kept alive for more than a moment.
'use strict';

const { setTimeout } = require('node:timers');
const { survivors } = require('./hidden.js');
const { createMarks } = require('./marks.js');
const { declarationOf, ownName, shapeOf } = require('./shapes.js');
const { programFrames } = require('./stack.js');

/** How far up the stack a constructor is looked for. */
const CONSTRUCTION_DEPTH = 100;
const GRACE_MS = 500;

/**
 * @typedef {object} Instance
 * @property {boolean} isBuilt Whether its constructors are known to have finished.
 * @property {boolean} hasFailed Whether one of them threw.
 * @property {number} openCalls
 * @property {object} [madeIn] The outermost call during which it was made.
 * @property {number} walk The number of the last dump of which it was `this`, or 0.
 * @property {import('./dumper.js').Fingerprint} [fingerprint] What it reached in that dump.
 * @property {string} [test] The test in which it was last seen.
 * @property {boolean} isListed
 */

/**
 * How far an object's construction has come. Its class may have a constructor that is not watched, so
 * this reads the stack. `fields` means that only field initialisers are left to run.
 * @param {object} object
 * @param {number} skipped How many of the innermost frames do not count.
 * @returns {'done' | 'fields' | 'running'}
 */
function constructionOf(object, skipped) {
  const { classes, constructors } = shapeOf(object);
  const open = programFrames(CONSTRUCTION_DEPTH)
    .slice(skipped)
    .filter((frame) => frame.isConstructor())
    .map((frame) => frame.getFunctionName() || '(anonymous)')
    .filter((name) => classes.includes(name))
    .map((name) => constructors.find((constructor) => (ownName(constructor) || '(anonymous)') === name))
    .map((constructor) => constructor && declarationOf(constructor));
  if (open.some((declaration) => !declaration || declaration.hasBody)) return 'running';
  return open.some((declaration) => declaration?.fields.length) ? 'fields' : 'done';
}

/**
 * Holds objects until the event loop has run on for a moment. A script's variables die with its last line, and
 * the garbage is often collected between that line and the exit, so without this the last look would be a race.
 */
class Grace {
  /** @type {Set<object>[]} The present generation, and the one before. Empty while no timer is set. */
  #generations = [];

  /** @param {object} object */
  hold(object) {
    // A program that collects the garbage itself is testing what stays alive.
    if (globalThis.gc) return;
    if (this.#generations.length === 0) this.#age();
    this.#generations[0].add(object);
  }

  #age() {
    this.#generations = [new Set(), ...this.#generations.slice(0, 1)];
    if (this.#generations[1]?.size === 0) this.#generations = [];
    else setTimeout(() => this.#age(), GRACE_MS).unref();
  }
}

class Instances {
  /** @type {ReturnType<typeof createMarks<Instance>>} */
  #notes = createMarks();
  /** Those that the program has had in its hands. @type {WeakRef<object>[]} */
  #listed = [];
  #pruneAt = 1024;
  #grace = new Grace();
  /**
   * Those seen only inside other calls. Many are scratch objects, which a method may leave in any state,
   * so they count only if they outlive a collection of the garbage.
   * @type {WeakSet<object> | undefined}
   */
  #glimpsed;

  /** @param {object} object */
  noteOf(object) {
    let note = this.#notes.get(object);
    if (!note) {
      note = { isBuilt: false, hasFailed: false, openCalls: 0, walk: 0, isListed: false };
      this.#notes.set(object, note);
    }
    return note;
  }

  /** @param {object} object Any object. */
  isInCall(object) {
    return (this.#notes.get(object)?.openCalls ?? 0) > 0;
  }

  /** @param {object} object */
  list(object) {
    const note = this.noteOf(object);
    this.#grace.hold(object);
    if (note.isListed) return;
    note.isListed = true;
    if (this.#listed.push(new WeakRef(object)) < this.#pruneAt) return;
    this.#listed = this.#listed.filter((reference) => reference.deref());
    this.#pruneAt += 2 * this.#listed.length;
  }

  /** @param {object} object */
  glimpse(object) {
    if (!this.noteOf(object).isListed) (this.#glimpsed ??= new WeakSet()).add(object);
  }

  /**
   * The instances for the last look. The one dumped last comes first, because it tends to reach the others.
   * @param {boolean} withGlimpsed
   */
  *alive(withGlimpsed) {
    const listed = this.#listed.flatMap((reference) => reference.deref() ?? []);
    yield* listed.sort((a, b) => this.noteOf(b).walk - this.noteOf(a).walk);
    if (withGlimpsed && this.#glimpsed)
      yield* survivors(this.#glimpsed).filter((object) => !this.noteOf(object).isListed);
  }
}

module.exports = { Instances, constructionOf };
