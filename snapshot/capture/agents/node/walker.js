// Writes what is reachable from some roots as the members of a dump, or what differs from a shadow as those of a
// change. The walk uses a queue. It runs none of the program's code but the calls and adapters that the user has
// asked for.
'use strict';

const { types } = require('node:util');
const { itemsOf } = require('./containers.js');
const { createMarks } = require('./marks.js');
const { resultOf } = require('./opt-in.js');
const { Output } = require('./output.js');
const { maySupply, unproxied } = require('./proxies.js');
const { Shadow } = require('./shadow.js');
const { inheritedBy, shapeOf } = require('./shapes.js');
const { simplified } = require('./simplified.js');
const { stateOf } = require('./state.js');
const { Types, staticsOf } = require('./types.js');
const { UNKNOWN, isObject, label, primitiveText } = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./shapes.js').Inherited & { calls: string[] }} Members */
/** @typedef {import('./state.js').State} State */

/**
 * @typedef {object} Options
 * @property {number} [maxObjects]
 * @property {number} [firstId]
 * @property {string[]} [statics]
 * @property {{ owner: string | null, name: string }[]} [calls]
 * @property {boolean} [redact]
 * @property {import('./opt-in.js').Adapters} [adapters]
 */

/**
 * @typedef {object} WalkOptions
 * @property {object[]} [held] The objects of a call's entry. Those that are now out of reach are written as `detached`.
 * @property {boolean} [fingerprint] Whether to hash all that the root `this` reaches.
 * @property {Shadow} [shadow] An empty one, which takes a copy of all that is written.
 */

/**
 * @typedef {object} Walked
 * @property {object[]} objects All that was written, with the detached ones last.
 * @property {number} reachable How many are not detached.
 * @property {number} repeated How many the walk before this one wrote too.
 * @property {boolean} typesDependOnReach
 * @property {string} [hash]
 */

/** A getter that makes a new object of its own class each time would never let the walk end. */
const MOST_CALLS = 1 << 22;

const { getTime } = Date.prototype;
/** @type {unknown[]} */
const NO_ITEMS = [];
/** Most programs never need it, and it is slow to load. @type {typeof import('node:crypto') | undefined} */
let crypto;

/** Dumps states, one at a time. An object has the same id in all of them. */
class Walker {
  /** How many walks there have been. */
  walks = 0;
  /** @type {ReturnType<typeof createMarks<{ id: number, walk: number, isValue: boolean }>>} */
  #known = createMarks();
  #out = new Output();
  /** Takes what is written only in order to find the objects in it. */
  #scratch = new Output();
  #lastId;
  #maxObjects;
  #statics;
  #calls;
  #redact;
  #adapters;

  // The state of the present walk.
  /** @type {object[]} */
  #queue = [];
  /** @type {Map<Shape, Members>} */
  #members = new Map();
  #types = new Types();
  /** @type {Shadow | undefined} */
  #shadow;
  /** The object whose record is being written. @type {object | undefined} */
  #holder;
  #repeated = 0;
  /** @type {Map<object, unknown>} */
  #adapted = new Map();
  #callsMade = 0;
  #truncated = false;

  /** @param {Options} [options] */
  constructor({
    maxObjects = Infinity,
    firstId = 1,
    statics = [],
    calls = [],
    redact = false,
    adapters,
  } = {}) {
    this.#maxObjects = maxObjects;
    this.#lastId = firstId - 1;
    this.#statics = statics.map((name) => name.split(/[./]/).reverse());
    this.#calls = calls.map(({ owner, name }) => ({ owner: owner?.split(/[./]/).at(-1), name }));
    this.#redact = redact;
    this.#adapters = adapters;
  }

  /**
   * The number of the last walk that wrote an object, or 0.
   * @param {object} object
   */
  lastWalkOf(object) {
    return this.#known.get(object)?.walk ?? 0;
  }

  /** What that code gives cannot be compared without running it, so a shadow is then of no use. */
  get runsNoProgramCode() {
    return this.#calls.length === 0 && !this.#adapters?.size;
  }

  newShadow() {
    return new Shadow(this.#statics, this.#redact);
  }

  /**
   * Writes a dump's members from `objects` on, without the outer braces. What `this` reaches comes first, so
   * that its fingerprint is the same whatever the other roots are.
   * @param {Map<string, unknown>} roots
   * @param {(bytes: Buffer) => void} write Must copy the bytes if it keeps them.
   * @param {WalkOptions} [options]
   * @returns {Walked}
   */
  walk(roots, write, { held = [], fingerprint = false, shadow } = {}) {
    const out = this.#out;
    let hasher = fingerprint ? (crypto ??= require('node:crypto')).createHash('sha256') : undefined;
    out.start((bytes) => (hasher?.update(bytes), write(bytes)));
    this.#scratch.start((bytes) => hasher?.update(bytes));
    this.#begin(shadow);
    try {
      out.text('"objects":[');
      this.#reach([roots.get('this')]);
      const own = this.#writeQueue(0, 0);
      if (hasher) out.flush();
      const hash = hasher?.digest('base64');
      hasher = undefined;
      this.#reach(roots.values());
      const reachable = this.#writeQueue(0, own);
      for (const object of held) this.#enqueue(object);
      if (this.#queue.length > reachable) {
        out.text('],"detached":[');
        this.#writeQueue(reachable, reachable);
      }
      out.text('],"roots":');
      this.#writeNamed(roots);
      this.#types.write(out, (statics) => this.#writeNamed(statics));
      if (this.#truncated) out.text(',"truncated":true');
      out.flush();
      if (shadow) shadow.roots = [...roots.values()];
      const typesDependOnReach = this.#types.dependOnReach;
      return { objects: this.#queue, reachable, repeated: this.#repeated, typesDependOnReach, hash };
    } finally {
      this.#end();
    }
  }

  /**
   * Writes the whole line of a change, at once, and brings the shadow up to date. If no change can stand for the
   * state, it writes nothing and gives false. The shadow can then only tell what its last dump reached.
   * @param {Shadow} shadow
   * @param {string} head The start of the line, up to `roots`.
   * @param {Map<string, unknown>} roots
   * @param {(bytes: Buffer) => void} write
   */
  change(shadow, head, roots, write) {
    const differences = shadow.compare();
    if (!differences) return false;
    const out = this.#out;
    const classes = shadow.members.size + shadow.types.inline.size;
    /** @type {Buffer[]} */
    const pieces = [];
    out.start((bytes) => pieces.push(Buffer.from(bytes)));
    this.#scratch.start(() => {});
    this.#begin(shadow);
    try {
      out.text(head);
      out.text('"roots":');
      this.#writeNamed(roots);
      for (const [{ shape }, statics] of differences.statics) {
        this.#types.setStatics(shape, statics);
        this.#reach(statics.map(([, value]) => value));
      }
      out.text(',"objects":[');
      this.#each(differences.objects, (difference) => this.#writeDifference(difference));
      this.#writeQueue(0, 0, differences.objects.length > 0);
      out.text(']');
      if (differences.statics.length > 0 || shadow.members.size + shadow.types.inline.size > classes)
        this.#types.write(out, (statics) => this.#writeNamed(statics));
      out.text('}\n');
      out.flush();
    } finally {
      this.#end();
    }
    if (shadow.types.dependOnReach || shadow.hasStaleClass()) return false;
    write(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces));
    shadow.apply(differences);
    shadow.roots = [...roots.values()];
    return true;
  }

  /** @param {Shadow | undefined} shadow */
  #begin(shadow) {
    this.walks += 1;
    this.#shadow = shadow;
    if (shadow) this.#members = shadow.members;
    if (shadow) this.#types = shadow.types;
  }

  #end() {
    this.#queue = [];
    this.#members = new Map();
    this.#types = new Types();
    this.#shadow = this.#holder = undefined;
    if (this.#adapted.size > 0) this.#adapted.clear();
    this.#callsMade = this.#repeated = 0;
    this.#truncated = false;
  }

  /**
   * Queues the objects of values that are written later, when it would be too late to queue them.
   * @param {Iterable<unknown>} values
   */
  #reach(values) {
    const out = this.#out;
    this.#out = this.#scratch;
    try {
      for (const value of values) this.#value(value);
      this.#scratch.flush();
    } finally {
      this.#out = out;
    }
  }

  /**
   * Writes the queue as it grows, and gives its final length.
   * @param {number} first The index of the first object of the JSON array.
   * @param {number} next The index of the first object that has not been written.
   * @param {boolean} [hasOthers] Whether the array has other objects already.
   */
  #writeQueue(first, next, hasOthers = false) {
    for (let index = next; index < this.#queue.length; index++) {
      const object = this.#queue[index];
      const shape = shapeOf(object);
      // Static fields would make detached objects reachable.
      const members = this.#members.get(shape) ?? this.#meet(shape, first === 0);
      const state = this.#stateOf(object, shape, members);
      const items = state.content ? itemsOf(state.content) : NO_ITEMS;
      this.#shadow?.addObject(object, shape, state, items);
      if (hasOthers || index > first) this.#out.text(',');
      this.#writeStart(object, shape, state);
      if (state.content) this.#writeContent(state.content.kind, items);
      this.#writeEnd();
    }
    return this.#queue.length;
  }

  /** @param {import('./shadow.js').Difference} difference */
  #writeDifference({ entry: { object, shape }, state, splices, items }) {
    const out = this.#out;
    const kind = state.content?.kind;
    this.#writeStart(object, shape, state);
    if (splices && kind && kind !== 'unknown') {
      out.text(',"edits":[');
      this.#each(splices, (splice) => {
        out.text(`[${splice.at},${splice.count},`);
        this.#writeItems(kind, splice.items);
        out.text(']');
      });
      out.text(']');
    } else if (kind) {
      this.#writeContent(kind, items);
    }
    this.#writeEnd();
  }

  /**
   * Reads a class when this walk first meets it.
   * @param {Shape} shape
   * @param {boolean} withStatics
   */
  #meet(shape, withStatics) {
    const asked = this.#calls.filter(({ owner }) => !owner || shape.classes.includes(owner));
    const members = Object.assign(inheritedBy(shape), { calls: [...new Set(asked.map(({ name }) => name))] });
    this.#members.set(shape, members);
    const statics = withStatics ? staticsOf(shape, this.#statics) : [];
    this.#shadow?.addClass(shape, members, statics);
    const values = this.#types.add(shape, members.getters, statics);
    if (values.length > 0) this.#reach(values);
    return members;
  }

  /**
   * Writes items with commas between them.
   * @template T
   * @param {Iterable<T>} items
   * @param {(item: T) => void} write
   */
  #each(items, write) {
    let separator = '';
    for (const item of items) {
      this.#out.text(separator);
      separator = ',';
      write(item);
    }
  }

  /** @param {Iterable<[string, unknown]>} values */
  #writeNamed(values) {
    this.#out.text('{');
    this.#each(values, ([name, value]) => {
      this.#out.text(label(name));
      this.#value(value);
    });
    this.#out.text('}');
  }

  /** @param {unknown} value */
  #value(value) {
    if (!isObject(value)) {
      if (typeof value === 'number' && value >>> 0 === value) this.#out.natural(value);
      else this.#out.text(primitiveText(value));
    } else if (this.#known.get(value)?.isValue === false && !this.#adapters?.size) {
      this.#reference(value, false);
    } else {
      this.#unfamiliar(value);
    }
  }

  /**
   * Writes an object that may stand for something else.
   * @param {object} object
   */
  #unfamiliar(object) {
    if (types.isBoxedPrimitive(object) || types.isDate(object)) {
      const { name, supers } = shapeOf(object);
      if (supers) this.#types.inline.add(name);
    }
    const simpler = this.#adapters?.size ? this.#standIn(object) : simplified(object);
    if (simpler !== object) {
      this.#shadow?.addInline(object, this.#holder);
      const target = maySupply(object) && unproxied(object);
      if (target && !Array.isArray(target)) this.#types.addIntercepted(shapeOf(target));
      this.#value(simpler);
      return;
    }
    const { reader } = shapeOf(object);
    if (reader) this.#shadow?.addInline(object, this.#holder);
    const reading = reader && !this.#adapted.has(object) && reader(object);
    if (reading) this.#out.text(`{${reading},"plain":`);
    if (reader && types.isDate(object)) this.#value(getTime.call(object));
    // The fields of a time or of a URL would give away what the launcher hides in its reading.
    else if (reading && this.#redact && !reading.startsWith('"number"')) this.#value(UNKNOWN);
    else this.#reference(object, reader !== undefined);
    if (reading) this.#out.text('}');
  }

  /**
   * What an adapter puts in an object's place. If it gives fields or a collection, the object stays, with its
   * identity and its type, and only its state is replaced.
   * @param {object} object
   */
  #standIn(object) {
    if (!this.#adapted.has(object)) {
      const adapter = types.isProxy(object) ? undefined : this.#adapters?.find(shapeOf(object));
      if (!adapter) return simplified(object);
      this.#adapted.set(object, simplified(resultOf(() => adapter(object))));
    }
    const data = this.#adapted.get(object);
    return isObject(data) && (data === object || !shapeOf(data).reader) ? object : data;
  }

  /**
   * @param {object} object
   * @param {boolean} isValue
   */
  #reference(object, isValue) {
    const out = this.#out;
    const id = this.#enqueue(object, isValue);
    out.text(id ? '{"ref":' : '{"cut":true');
    if (id) out.natural(id);
    out.text('}');
  }

  /**
   * Makes an object part of this dump and gives its id, or 0 if the dump is full.
   * @param {object} object
   */
  #enqueue(object, isValue = false) {
    let known = this.#known.get(object);
    if (known && (known.walk === this.walks || this.#shadow?.has(object))) return known.id;
    if (known?.walk === this.walks - 1) this.#repeated += 1;
    if (this.#queue.length >= this.#maxObjects) {
      this.#truncated = true;
      return 0;
    }
    if (!known) {
      known = { id: ++this.#lastId, walk: 0, isValue };
      this.#known.set(object, known);
    }
    known.walk = this.walks;
    this.#queue.push(object);
    return known.id;
  }

  /**
   * An object's state, with what the user's adapters and calls make of it.
   * @param {object} object
   * @param {Shape} shape
   * @param {Members} members
   */
  #stateOf(object, shape, members) {
    if (this.#adapted.size > 0 && this.#adapted.has(object)) {
      const data = /** @type {object} */ (this.#adapted.get(object));
      return stateOf(data, shapeOf(data), { ...inheritedBy(shapeOf(data)), calls: [] }, this.#redact);
    }
    const state = stateOf(object, shape, members, this.#redact);
    for (const name of members.calls) {
      if (!state.labels || !(name in object)) continue;
      state.labels.push(label(`${name}()`));
      state.values.push(this.#call(object, name));
    }
    return state;
  }

  /**
   * Writes a record up to its content.
   * @param {object} object
   * @param {Shape} shape
   * @param {State} state
   */
  #writeStart(object, shape, { labels, values }) {
    const out = this.#out;
    this.#holder = object;
    out.text('{"id":');
    out.natural(this.#known.get(object)?.id ?? 0);
    out.text(',"type":');
    out.text(shape.name);
    if (!labels) return;
    out.text(',"fields":{');
    for (let index = 0; index < labels.length; index++) {
      if (index > 0) out.text(',');
      out.text(labels[index]);
      this.#value(values[index]);
    }
    out.text('}');
  }

  #writeEnd() {
    this.#out.text('}');
    this.#holder = undefined;
  }

  /**
   * @param {any} object
   * @param {string} name A getter, or a method that takes no arguments.
   */
  #call(object, name) {
    if (++this.#callsMade > MOST_CALLS) return UNKNOWN;
    return resultOf(() => {
      const member = object[name];
      return typeof member === 'function' ? member.call(object) : member;
    });
  }

  /**
   * @param {import('./containers.js').Content['kind']} kind
   * @param {unknown[]} items
   */
  #writeContent(kind, items) {
    const out = this.#out;
    out.text(',"value":');
    if (kind === 'unknown') return this.#value(UNKNOWN);
    if (kind === 'list') return this.#writeItems(kind, items);
    out.text(kind === 'map' ? '{"map":' : '{"set":');
    this.#writeItems(kind, items);
    return out.text('}');
  }

  /**
   * @param {'list' | 'set' | 'map'} kind
   * @param {unknown[]} items
   */
  #writeItems(kind, items) {
    const out = this.#out;
    out.text('[');
    for (let index = 0; index < items.length; index++) {
      if (index > 0) out.text(',');
      if (kind === 'map') {
        out.text('[');
        this.#value(items[index++]);
        out.text(',');
      }
      this.#value(items[index]);
      if (kind === 'map') out.text(']');
    }
    out.text(']');
  }
}

module.exports = { Walker };
