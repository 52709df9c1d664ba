// Finds the objects of a shadow that may have changed, at a few nanoseconds a field.
//
// A group names its suspects, which the shadow then reads in full. The invariant is that an object which is no
// suspect has the state that the shadow holds. A suspect may well turn out to be unchanged.
//
// Reading descriptors is some thirty times slower than reading properties, but a property may have become a getter,
// and others may have been added. V8 already knows: objects with one hidden class have the same prototype, keys
// and kinds of property. So only one member of a group, its leader, is read by descriptors. For each other member
// it is enough to compare the hidden class with the leader's, to rule out index keys, which a hidden class does not
// list, and to compare the values.
'use strict';

const { withIntrinsics } = require('./intrinsics.js');
const { COLLECTION_SCANNERS, scannerFor } = require('./scanners.js');
const { shapeOf } = require('./shapes.js');
const { isIndex } = require('./values.js');

/** @typedef {import('./shadow.js').Entry} Entry */
/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./state.js').State} State */

/** For fewer members, or more fields, code is not worth making. */
const FEWEST_MEMBERS = 6;
const MOST_FIELDS = 128;

/** An object in dictionary mode shares its hidden class with objects that have other keys. */
const hasFastProperties = withIntrinsics(
  'object',
  'return %HasFastProperties(object) && !%HasDictionaryElements(object)',
);
const haveSameClass = withIntrinsics('a, b', 'return %HaveSameMap(a, b)');

const { getPrototypeOf, keys: enumerableKeys } = Object;

/**
 * Whether an object inherits no enumerable key, and nothing from a proxy.
 * @param {object} object
 * @param {Shape} shape
 */
function inheritsNoKeys(object, { prototypes }) {
  const isDirect = [object, ...prototypes].every(
    (at, index) => getPrototypeOf(at) === (prototypes[index] ?? null),
  );
  return isDirect && prototypes.every((prototype) => enumerableKeys(prototype).length === 0);
}

/** Objects of which nothing is known, so all are suspects. */
class Group {
  /** @type {Entry[]} */
  entries = [];
  /** @type {any[]} */
  objects = [];
  /** For each member, the `width` values that it is compared with. @type {unknown[]} */
  values = [];
  width = 0;

  /** @param {Entry} entry */
  add(entry) {
    entry.group = this;
    entry.position = this.entries.push(entry) - 1;
    this.objects.push(entry.object);
    this.update(entry);
  }

  /** @param {Entry} entry A member, whose values have changed. */
  update({ position, values }) {
    for (let field = 0; field < this.width; field++) {
      const value = values[field];
      // V8 may hold a small integer in a box of its own, which would be one more place in memory to read.
      this.values[position * this.width + field] =
        typeof value === 'number' && (value | 0) === value ? value | 0 : value;
    }
  }

  /** @param {Entry} entry */
  remove({ position }) {
    const last = /** @type {Entry} */ (this.entries.pop());
    this.objects.pop();
    this.values.length -= this.width;
    if (position === this.entries.length) return;
    last.position = position;
    this.entries[position] = last;
    this.objects[position] = last.object;
    this.update(last);
  }

  /** @returns {Entry[]} */
  suspects() {
    return this.positionsOfSuspects()?.map((position) => this.entries[position]) ?? this.entries;
  }

  /** @returns {number[] | undefined} Nothing if that is not known. */
  positionsOfSuspects() {
    return undefined;
  }
}

/** Collections of one kind, with one prototype and no fields. */
class Collections extends Group {
  /** @override */
  width = 1;
  #prototype;
  #scan;

  /**
   * @param {object} prototype
   * @param {Function} scan
   */
  constructor(prototype, scan) {
    super();
    this.#prototype = prototype;
    this.#scan = scan;
  }

  /**
   * @override
   * @param {Entry} entry
   */
  update({ position, items }) {
    this.values[position] = items;
  }

  /** @override */
  positionsOfSuspects() {
    return this.#scan(this.objects, this.values, this.#prototype, getPrototypeOf);
  }
}

/** Objects that had one hidden class when they joined. */
class Instances extends Group {
  #shape;
  #keys;
  /** The position of a member that has the hidden class of most others. */
  #leader = 0;
  /** @type {{ scan: Function, canEnumerate: boolean } | undefined} */
  #scanner;

  /**
   * @param {Shape} shape
   * @param {(string | symbol)[]} keys
   */
  constructor(shape, keys) {
    super();
    this.#shape = shape;
    this.#keys = keys;
    this.width = keys.length + shape.privateReaders.length;
  }

  /**
   * Whether an object with this group's keys would pass as a member.
   * @param {object} object
   */
  admits(object) {
    return this.objects.length > 0 && haveSameClass(object, this.objects[this.#leader] ?? this.objects[0]);
  }

  /** @override */
  positionsOfSuspects() {
    if (this.objects.length < FEWEST_MEMBERS) return undefined;
    const suspects = this.#scan(this.#leader);
    if (suspects && suspects.length <= this.objects.length / 2) return suspects;
    // It may be the leader that has changed, and not the others.
    const rival =
      suspects?.findLast((position) => position !== this.#leader) ?? (this.#leader + 1) % this.objects.length;
    const others = this.#scan(rival);
    if (suspects && (!others || others.length >= suspects.length)) return suspects;
    this.#leader = rival;
    return others;
  }

  /**
   * @param {number} position Of the leader.
   * @returns {number[] | undefined}
   */
  #scan(position) {
    const leader = this.objects[position];
    if (!leader || !this.#hasLayout(leader)) return undefined;
    const canEnumerate = inheritsNoKeys(leader, this.#shape);
    if (this.#scanner?.canEnumerate !== canEnumerate)
      this.#scanner = { scan: scannerFor(this.#shape, this.#keys, canEnumerate), canEnumerate };
    const { privateReaders } = this.#shape;
    return this.#scanner.scan(this.objects, this.values, leader, this.#keys, privateReaders, enumerableKeys);
  }

  /** @param {object} object */
  #hasLayout(object) {
    const keys = Reflect.ownKeys(object);
    const isStored = (/** @type {string | symbol} */ key) =>
      Reflect.getOwnPropertyDescriptor(object, key)?.writable !== undefined;
    return (
      shapeOf(object) === this.#shape &&
      hasFastProperties(object) &&
      keys.length === this.#keys.length &&
      keys.every((key, index) => key === this.#keys[index] && isStored(key))
    );
  }
}

/**
 * A node in a tree of layouts, whose edges are a shape and then its keys in order, or the kind of a collection.
 * @typedef {{ next: Map<unknown, Layout>, groups: Instances[], collections?: Collections }} Layout
 */

/**
 * @param {Layout} layout
 * @param {unknown} edge
 */
function follow(layout, edge) {
  let next = layout.next.get(edge);
  if (!next) layout.next.set(edge, (next = { next: new Map(), groups: [] }));
  return next;
}

/** All the objects of a shadow. */
class Groups {
  #others = new Group();
  /** @type {Group[]} */
  #all = [this.#others];
  /** @type {Layout} */
  #layouts = { next: new Map(), groups: [] };

  /** How many groups there are. Those that have become empty stay. */
  get size() {
    return this.#all.length;
  }

  /**
   * Puts an entry that has just been read into the group that suits it.
   * @param {Entry} entry
   * @param {State} state
   */
  place(entry, state) {
    const group = this.#choose(entry, state);
    if (group === entry.group) return group.update(entry);
    entry.group?.remove(entry);
    return group.add(entry);
  }

  /** @param {(suspect: Entry) => void} visit */
  forEachSuspect(visit) {
    for (const group of this.#all) for (const suspect of group.suspects()) visit(suspect);
  }

  /**
   * @param {Entry} entry
   * @param {State} state
   * @returns {Group}
   */
  #choose({ object, shape, items }, { labels, content, plainKeys }) {
    if (!labels && content && content.kind !== 'unknown' && content.source === object) {
      // Finding the edits of a large map compares it anyway, so it is not compared here first.
      const isScanned = content.kind === 'list' ? Array.isArray(object) : items.length <= MOST_FIELDS;
      if (!isScanned) return this.#others;
      const scan = COLLECTION_SCANNERS[content.kind];
      const layout = follow(follow(this.#layouts, shape), scan);
      return (layout.collections ??= this.#added(new Collections(getPrototypeOf(object), scan)));
    }
    if (!plainKeys || plainKeys.length > MOST_FIELDS || isIndex(plainKeys[0]) || !hasFastProperties(object))
      return this.#others;
    const { groups } = plainKeys.reduce(follow, follow(this.#layouts, shape));
    const found =
      groups.find((group) => group.admits(object)) ?? groups.find((group) => group.objects.length === 0);
    if (!found) groups.push(this.#added(new Instances(shape, plainKeys)));
    return found ?? groups[groups.length - 1];
  }

  /**
   * @template {Group} T
   * @param {T} group
   */
  #added(group) {
    this.#all.push(group);
    return group;
  }
}

module.exports = { Group, Groups };
