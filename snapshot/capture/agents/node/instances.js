// The instances that a `Class.*` breakpoint has seen.
//
// An instance may be changed past its methods and then dropped, and JavaScript cannot look at an object that has
// been collected. So those that the program has had in its hands are kept alive. When they become many, or memory
// grows, the breakpoint lets go of the unchanged ones for one collection of the garbage, and takes back the survivors.
'use strict';

const { getHeapStatistics } = require('node:v8');
const { survivors } = require('./hidden.js');
const { createMarks } = require('./marks.js');
const { declarationOf, ownName, shapeOf } = require('./shapes.js');
const { programFrames } = require('./stack.js');

/** How far up the stack a constructor is looked for. */
const CONSTRUCTION_DEPTH = 100;
/** The instances are sifted when their number, or the memory in use, has doubled and grown by this much more. */
const SLACK = { instances: 1 << 13, bytes: 1 << 26 };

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

function memory() {
  const { used_heap_size: inside, external_memory: outside, heap_size_limit: limit } = getHeapStatistics();
  return { used: inside + outside, free: limit - inside };
}

/** The memory in use at which the next sifting is due. */
function memoryLimit() {
  const { used, free } = memory();
  return used + Math.min(used + SLACK.bytes, free / 2);
}

class Instances {
  /** @type {ReturnType<typeof createMarks<Instance>>} */
  #notes = createMarks();
  /** Whether it is time to sift them. */
  isCrowded = false;
  /** Those that the program has had in its hands. @type {object[]} */
  #listed = [];
  #limits = { instances: SLACK.instances, bytes: memoryLimit() };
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

  /**
   * @param {object} object Any object.
   * @param {object} scope
   */
  wasMadeIn(object, scope) {
    const note = this.#notes.get(object);
    return note?.madeIn === scope && !note.hasFailed;
  }

  /** @param {object} object */
  list(object) {
    const note = this.noteOf(object);
    if (note.isListed) return;
    note.isListed = true;
    this.isCrowded ||= this.#listed.push(object) > this.#limits.instances || memory().used > this.#limits.bytes;
  }

  /**
   * Collects the garbage, and forgets the instances that only this list has kept alive.
   * @param {Set<object>} needed Those that must stay in any case.
   */
  letGo(needed) {
    if (this.#listed.length > needed.size) this.#listed = [...new Set([...survivors(this.#loosen()), ...needed])];
    this.#limits = { instances: 2 * this.#listed.length + SLACK.instances, bytes: memoryLimit() };
    this.isCrowded = false;
  }

  clear() {
    this.#listed = [];
  }

  /** Empties the list into a weak set. This has a frame of its own, which holds nothing once it has returned. */
  #loosen() {
    return new WeakSet(this.#listed.splice(0));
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
    yield* this.#listed.toSorted((a, b) => this.noteOf(b).walk - this.noteOf(a).walk);
    if (withGlimpsed && this.#glimpsed)
      yield* survivors(this.#glimpsed).filter((object) => !this.noteOf(object).isListed);
  }
}

module.exports = { Instances, constructionOf };
