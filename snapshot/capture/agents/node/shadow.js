// A copy of the objects that earlier dumps held, for finding what has changed since.
//
// The invariant is that the launcher's base has, for each object here, the record that would be written from the
// copy. A record depends on three things, and each has a kind of entry: the object's own state, what its class
// gives it, and the values that are written inside it, such as a `Date` or what a `WeakRef` holds. Comparing all
// entries with the heap therefore sees every write, however it was made.
//
// Objects that become unreachable are still compared until the next sweep, which drops them. Their records go stale
// in the base, but nothing refers to those: an object that comes back is new to the shadow, and so is sent again.
'use strict';

const { isDate } = require('node:util').types;
const { itemsOf, listShapes } = require('./containers.js');
const { Groups } = require('./groups.js');
const { inheritedBy, shapeOf } = require('./shapes.js');
const { simplified } = require('./simplified.js');
const { same, spliced, splicesOf } = require('./splices.js');
const { stateOf } = require('./state.js');
const { Types, staticsOf } = require('./types.js');
const { isObject } = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./state.js').State} State */
/** @typedef {import('./walker.js').Members} Members */

/**
 * An object that has to be sent again.
 * @typedef {object} Difference
 * @property {Entry} entry
 * @property {State} state
 * @property {import('./splices.js').Splice[]} [splices] Absent if the content is to be sent whole.
 * @property {unknown[]} items The whole content, in that case.
 */

/**
 * @typedef {object} Differences
 * @property {Difference[]} objects
 * @property {[ClassEntry, [string, unknown][]][]} statics
 * @property {[InlineEntry, unknown][]} inline
 */

/** A sweep is due after so many changes, or as soon as the shadow has grown by a share of its weight. */
const CHANGES_PER_SWEEP = 1024;
const GROWTH_PER_SWEEP = 0.25;
/** This much garbage is always tolerated, so that a small shadow is not swept or replaced all the time. */
const SLACK = 512;

/** @type {unknown[]} */
const NOTHING = [];
const { getTime } = Date.prototype;
const { getPrototypeOf } = Object;

/**
 * @param {unknown[] | undefined} a
 * @param {unknown[] | undefined} b
 */
function sameList(a, b) {
  if (!a || !b || a === b) return a === b;
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (!same(a[index], b[index])) return false;
  return true;
}

/** Something that is compared with the heap. The entries and the values that they hold make a graph. */
class Vertex {
  /** @type {unknown[]} */
  values = NOTHING;
  /** @type {unknown[]} */
  items = NOTHING;
  /** The entries of those values; worked out when they are first needed. @type {Vertex[] | undefined} */
  edges;
  /** The number of the last change in which it differed. */
  changedAt = 0;
  /** The number of the last search that reached it. */
  reachedIn = 0;

  /** What it costs to keep and to compare. */
  get weight() {
    return 1 + this.values.length + this.items.length;
  }
}

/** An object that has a record. */
class Entry extends Vertex {
  /** @type {State['labels']} */
  labels;
  /** @type {import('./containers.js').Content['kind'] | undefined} */
  kind;
  /** @type {import('./groups.js').Group | undefined} */
  group;
  position = 0;

  /**
   * @param {object} object
   * @param {ClassEntry} owner
   */
  constructor(object, owner) {
    super();
    this.object = object;
    this.owner = owner;
    this.shape = owner.shape;
  }
}

/** A class. Its values are those of its static fields. */
class ClassEntry extends Vertex {
  /** Those of the instance that was read last, which the next can most often share. @type {State['labels']} */
  labels;
  #signature;

  /**
   * @param {Shape} shape
   * @param {Members} members
   * @param {[string, unknown][]} statics
   */
  constructor(shape, members, statics) {
    super();
    this.shape = shape;
    this.members = members;
    this.isList = listShapes.has(shape);
    this.values = statics.map(([, value]) => value);
    this.#signature = this.#signatureOf(members, statics);
  }

  /**
   * Whether the class still gives its instances what it gave them, and has the same static fields.
   * @param {[string, unknown][]} statics
   */
  isAsItWas(statics) {
    return sameList(this.#signature, this.#signatureOf(inheritedBy(this.shape), statics));
  }

  /**
   * @param {import('./shapes.js').Inherited} inherited
   * @param {[string, unknown][]} statics
   */
  #signatureOf({ defaults, getters, isIterable, hasListMethods, fillsHoles }, statics) {
    /** @type {unknown[]} */
    const signature = [isIterable, hasListMethods, fillsHoles, getters.size, statics.length];
    for (const name of getters) signature.push(name);
    for (const [name] of statics) signature.push(name);
    for (const [name, value] of defaults) signature.push(name, value);
    return signature;
  }
}

/** An object that is written inside the records of its holders. Its one value decides how it is written. */
class InlineEntry extends Vertex {
  /** Those that hold it, and some that once did. @type {Set<object>} */
  holders = new Set();
  #object;
  /** Present for a date, since those are many, and can be compared sooner than they can be written. */
  #datePrototype;

  /** @param {object} object */
  constructor(object) {
    super();
    this.#object = object;
    this.#datePrototype = isDate(object) && shapeOf(object).reader ? getPrototypeOf(object) : undefined;
    this.values = [this.read()];
  }

  read() {
    const object = this.#object;
    if (this.#datePrototype && getPrototypeOf(object) === this.#datePrototype) return getTime.call(object);
    const simpler = simplified(object);
    return simpler === object ? shapeOf(object).reader?.(object) : simpler;
  }
}

class Shadow {
  /** How many changes have been made to it. */
  changes = 0;
  /** What the walker has learnt of the classes. @type {Map<Shape, Members>} */
  members = new Map();
  types = new Types();
  /** The values of the last dump's roots. @type {unknown[]} */
  roots = [];
  /** @type {Map<object, Entry>} */
  #objects = new Map();
  /** @type {Map<Shape, ClassEntry>} */
  #classes = new Map();
  /** @type {Map<object, InlineEntry>} */
  #inline = new Map();
  #groups = new Groups();
  #searches = 0;
  /** The weight of all that has been put in. It never falls, and so also measures growth. */
  #added = 0;
  /** The weight of all that has been swept out. */
  #swept = 0;
  #lastSweep = { changes: 0, added: 0, weight: 0 };
  #statics;
  #redact;

  /**
   * @param {string[][]} statics
   * @param {boolean} redact
   */
  constructor(statics, redact) {
    this.#statics = statics;
    this.#redact = redact;
  }

  get size() {
    return this.#objects.size;
  }

  /** @param {object} object */
  has(object) {
    return this.#objects.has(object);
  }

  /**
   * @param {Shape} shape
   * @param {Members} members
   * @param {[string, unknown][]} statics
   */
  addClass(shape, members, statics) {
    this.#classes.set(shape, new ClassEntry(shape, members, statics));
  }

  /**
   * @param {object} object
   * @param {Shape} shape One that has been added.
   * @param {State} state
   * @param {unknown[]} items
   */
  addObject(object, shape, state, items) {
    const entry = new Entry(object, /** @type {ClassEntry} */ (this.#classes.get(shape)));
    this.#objects.set(object, entry);
    this.#store(entry, state, items);
    this.#welcome(entry);
  }

  /**
   * @param {object} object
   * @param {object | undefined} holder Nothing for a root or a static field.
   */
  addInline(object, holder) {
    let entry = this.#inline.get(object);
    if (!entry) {
      this.#inline.set(object, (entry = new InlineEntry(object)));
      this.#welcome(entry);
    }
    if (holder) entry.holders.add(holder);
  }

  /**
   * Compares the heap with the copy, which stays as it is.
   * @returns {Differences | undefined} Nothing if a class has changed, or an object has changed its class.
   */
  compare() {
    /** @type {Differences} */
    const differences = { objects: [], statics: [], inline: [] };
    for (const entry of this.#classes.values()) {
      const statics = staticsOf(entry.shape, this.#statics);
      if (!entry.isAsItWas(statics)) return undefined;
      if (statics.length === 0) continue;
      const values = statics.map(([, value]) => value);
      // An inline value may have changed although the field has not.
      const hasInline = values.some((value) => isObject(value) && this.#inline.has(value));
      if (hasInline || !sameList(values, entry.values)) differences.statics.push([entry, statics]);
    }
    /** @type {Set<Entry | undefined>} */
    const holders = new Set();
    for (const entry of this.#inline.values()) {
      const value = entry.read();
      if (same(value, entry.values[0])) continue;
      differences.inline.push([entry, value]);
      for (const holder of entry.holders) holders.add(this.#objects.get(holder));
    }
    /** @type {[Entry, State][]} */
    const unchanged = [];
    let hasNewClass = false;
    /** @type {(entry: Entry, isWhole: boolean) => void} */
    const examine = (entry, isWhole) => {
      hasNewClass ||= shapeOf(entry.object) !== entry.shape;
      if (hasNewClass) return;
      const state = stateOf(entry.object, entry.shape, entry.owner.members, this.#redact);
      const difference = differenceOf(entry, state, isWhole);
      if (difference) differences.objects.push(difference);
      else if (state.plainKeys || Array.isArray(entry.object)) unchanged.push([entry, state]);
    };
    for (const holder of holders) if (holder) examine(holder, true);
    this.#groups.forEachSuspect((entry) => holders.has(entry) || examine(entry, false));
    // Freezing an object, say, changes its hidden class but not its state.
    for (const [entry, state] of unchanged) this.#groups.place(entry, state);
    return hasNewClass ? undefined : differences;
  }

  /**
   * Brings the copy up to date, once a change has been written.
   * @param {Differences} differences
   */
  apply({ objects, statics, inline }) {
    this.changes += 1;
    for (const { entry, state, splices, items } of objects) {
      const { weight } = entry;
      this.#store(
        entry,
        state,
        splices ? spliced(entry.items, splices, entry.kind === 'map' ? 2 : 1) : items,
      );
      this.#added += Math.max(entry.weight - weight, 0);
    }
    for (const [entry, fields] of statics) {
      const values = fields.map(([, value]) => value);
      if (!sameList(values, entry.values)) this.#setValues(entry, values);
    }
    for (const [entry, value] of inline) this.#setValues(entry, [value]);
  }

  /** Whether a class has been found to be an array-like since it was added, which changes its empty instances. */
  hasStaleClass() {
    for (const { shape, isList } of this.#classes.values()) if (listShapes.has(shape) !== isList) return true;
    return false;
  }

  /**
   * Drops what the last dump did not reach, if that is due.
   * @returns {boolean} Whether the base now has more garbage than content, so that a new one is due.
   */
  sweep() {
    const last = this.#lastSweep;
    if (this.changes === 0) Object.assign(last, { added: this.#added, weight: this.#added });
    const hasGrown = this.#added - last.added > last.weight * GROWTH_PER_SWEEP + SLACK;
    if (!hasGrown && this.changes - last.changes < CHANGES_PER_SWEEP) return false;
    // A class's static fields count again, without being sent, as soon as it has an instance.
    const statics = [...this.#classes.values()].flatMap(({ values }) => values);
    let weight = 0;
    this.#search([...this.roots, ...statics], (vertex) => void (weight += vertex.weight));
    this.#objects.forEach((entry, object) => {
      if (entry.reachedIn === this.#searches) return;
      this.#swept += entry.weight;
      this.#objects.delete(object);
      entry.group?.remove(entry);
    });
    this.#inline.forEach(({ reachedIn, holders }, object) => {
      if (reachedIn !== this.#searches) this.#inline.delete(object);
      else for (const holder of holders) if (!this.#objects.has(holder)) holders.delete(holder);
    });
    this.#lastSweep = { changes: this.changes, added: this.#added, weight };
    return this.#swept + this.#groups.size + this.#classes.size > weight + SLACK;
  }

  /**
   * Visits the objects that some values reach in the copy, until the visitor gives true.
   * @param {unknown[]} values
   * @param {(object: object) => boolean | void} visit
   */
  forEachReached(values, visit) {
    this.#search(values, (vertex) => vertex instanceof Entry && visit(vertex.object));
  }

  /**
   * Whether all that a value reaches is, in the heap, as it was after one of the changes.
   * @param {unknown} value
   * @param {number} change
   */
  isUnchangedSince(value, change) {
    if (!isObject(value) || !(this.#objects.has(value) || this.#inline.has(value))) return false;
    const differences = this.compare();
    if (!differences || this.hasStaleClass()) return false;
    // The static fields that are only suspected have the same values.
    const statics = differences.statics.filter(([entry, fields]) =>
      fields.some(([, now], index) => !same(now, entry.values[index])),
    );
    /** @type {Set<Vertex>} */
    const changed = new Set([...statics, ...differences.inline].map(([entry]) => entry));
    for (const { entry } of differences.objects) changed.add(entry);
    return !this.#search([value], (vertex) => vertex.changedAt > change || changed.has(vertex));
  }

  /** @param {Vertex} vertex It is new in the change that is being written. */
  #welcome(vertex) {
    vertex.changedAt = this.changes + 1;
    this.#added += vertex.weight;
  }

  /**
   * @param {Entry} entry
   * @param {State} state
   * @param {unknown[]} items
   */
  #store(entry, state, items) {
    const { owner } = entry;
    if (!sameList(owner.labels, state.labels)) owner.labels = state.labels;
    entry.labels = owner.labels;
    entry.kind = state.content?.kind;
    entry.items = items;
    // An array that has grown has room to spare, and a copy has none.
    this.#setValues(entry, state.values.slice());
    this.#groups.place(entry, state);
  }

  /**
   * @param {Vertex} vertex
   * @param {unknown[]} values
   */
  #setValues(vertex, values) {
    vertex.values = values;
    vertex.edges = undefined;
    vertex.changedAt = this.changes;
  }

  /**
   * A breadth-first search, which gives true as soon as the visitor does.
   * @param {unknown[]} values
   * @param {(vertex: Vertex) => boolean | void} visit
   */
  #search(values, visit) {
    const search = ++this.#searches;
    /** @type {Vertex[]} */
    const queue = [];
    /** @param {Vertex[]} vertices */
    const reach = (vertices) => {
      for (const vertex of vertices) {
        if (vertex.reachedIn !== search) queue.push(vertex);
        vertex.reachedIn = search;
      }
    };
    reach(this.#verticesOf([values], []));
    for (const vertex of queue) {
      if (visit(vertex)) return true;
      vertex.edges ??= this.#verticesOf(
        [vertex.values, vertex.items],
        vertex instanceof Entry ? [vertex.owner] : [],
      );
      reach(vertex.edges);
    }
    return false;
  }

  /**
   * @param {unknown[][]} lists
   * @param {Vertex[]} vertices Takes the result.
   */
  #verticesOf(lists, vertices) {
    for (const list of lists) {
      for (const value of list) {
        if (!isObject(value)) continue;
        // A decimal is both: its number is written inline, beside a reference to its record.
        const [entry, inline] = [this.#objects.get(value), this.#inline.get(value)];
        if (entry) vertices.push(entry);
        if (inline) vertices.push(inline);
      }
    }
    return vertices;
  }
}

/**
 * @param {Entry} entry
 * @param {State} state
 * @param {boolean} isWhole Whether to send it whole in any case.
 * @returns {Difference | undefined}
 */
function differenceOf(entry, state, isWhole) {
  const { content } = state;
  if (isWhole || content?.kind !== entry.kind)
    return { entry, state, items: content ? itemsOf(content) : [] };
  const splices = content ? splicesOf(entry.items, content) : [];
  const isSame =
    splices.length === 0 && sameList(state.values, entry.values) && sameList(state.labels, entry.labels);
  return isSame ? undefined : { entry, state, splices, items: [] };
}

module.exports = { ClassEntry, Entry, InlineEntry, Shadow };
