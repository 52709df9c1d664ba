// Writes what is reachable from some roots as the members of a dump. The walk uses a queue. It reads
// descriptors and not properties, so it runs none of the program's code but the calls and adapters that the
// user has asked for.
'use strict';

const { types } = require('node:util');
const { builtInContent, customContent } = require('./containers.js');
const { privateValues } = require('./hidden.js');
const { createMarks } = require('./marks.js');
const { resultOf } = require('./opt-in.js');
const { Output } = require('./output.js');
const { maySupply, unproxied } = require('./proxies.js');
const { inheritedBy, shapeOf } = require('./shapes.js');
const { simplified } = require('./simplified.js');
const { Types } = require('./types.js');
const { UNKNOWN, isObject, label, primitiveText, symbolName } = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./shapes.js').Inherited & { calls: string[] }} Members */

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
 * @typedef {object} Walked
 * @property {object[]} objects All that was written.
 * @property {string} [fingerprint] A hash of all that the root `this` reaches, if one was asked for.
 */

/** A getter that makes a new object of its own class each time would never let the walk end. */
const MOST_CALLS = 1 << 22;

const { getOwnPropertyDescriptor, ownKeys } = Reflect;
const { getTime } = Date.prototype;

/**
 * Whether an object stores `_size` or `#size` beside its own getter `size`. The mapping then takes the stored one,
 * as it does when the getter is on the prototype.
 * @param {string | symbol} getter
 * @param {(string | symbol)[]} keys
 * @param {Shape} shape
 */
function hasBackingField(getter, keys, shape) {
  if (typeof getter !== 'string') return false;
  return (
    shape.privateNames.includes(`#${getter}`) ||
    [`_${getter}`, `__${getter}`, `${getter}_`].some((name) => keys.includes(name))
  );
}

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
  #types = new Types([]);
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

  /**
   * Writes a dump's members from `objects` on, without the outer braces. What `this` reaches comes first, so
   * that its fingerprint is the same whatever the other roots are.
   * @param {Map<string, unknown>} roots
   * @param {(bytes: Buffer) => void} write Must copy the bytes if it keeps them.
   * @param {{ held?: object[], fingerprint?: boolean }} [options] `held` are the objects of a call's entry, of
   *   which those that are now out of reach are written as `detached`.
   * @returns {Walked}
   */
  walk(roots, write, { held = [], fingerprint = false } = {}) {
    const out = this.#out;
    let hash = fingerprint ? require('node:crypto').createHash('sha256') : undefined;
    out.start((bytes) => (hash?.update(bytes), write(bytes)));
    this.#scratch.start((bytes) => hash?.update(bytes));
    this.walks += 1;
    this.#types = new Types(this.#statics);
    try {
      out.text('"objects":[');
      this.#reach([roots.get('this')]);
      const own = this.#writeQueue(0, 0);
      if (hash) out.flush();
      const digest = hash?.digest('base64');
      hash = undefined;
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
      return { objects: this.#queue, fingerprint: digest };
    } finally {
      this.#queue = [];
      this.#members.clear();
      this.#adapted.clear();
      this.#callsMade = 0;
      this.#truncated = false;
    }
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
   */
  #writeQueue(first, next) {
    const out = this.#out;
    for (let index = next; index < this.#queue.length; index++) {
      const object = this.#queue[index];
      const shape = shapeOf(object);
      // Static fields would make detached objects reachable.
      const members = this.#members.get(shape) ?? this.#meet(shape, first === 0);
      out.text(index > first ? ',{"id":' : '{"id":');
      out.natural(this.#known.get(object)?.id ?? 0);
      out.text(',"type":');
      out.text(shape.name);
      if (this.#adapted.size > 0 && this.#adapted.has(object)) this.#adaptedState(this.#adapted.get(object));
      else this.#state(object, shape, members);
      out.text('}');
    }
    return this.#queue.length;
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
    const statics = this.#types.add(shape, members.getters, withStatics);
    if (statics.length > 0) this.#reach(statics);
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
    const simpler = this.#adapters?.size ? this.#standIn(object) : simplified(object);
    if (simpler !== object) {
      const target = maySupply(object) && unproxied(object);
      if (target && !Array.isArray(target)) this.#types.addIntercepted(shapeOf(target));
      this.#value(simpler);
      return;
    }
    const { reader } = shapeOf(object);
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
    if (known?.walk === this.walks) return known.id;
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

  /** @param {any} data What an adapter gave. */
  #adaptedState(data) {
    const shape = shapeOf(data);
    this.#state(data, shape, { ...inheritedBy(shape), calls: [] });
  }

  /**
   * An object's `fields` and `value` members, each after a comma.
   * @param {object} object
   * @param {Shape} shape
   * @param {Members} members
   */
  #state(object, shape, members) {
    // Past these the walk would take in the whole runtime.
    if (typeof object === 'function' || object === globalThis || object === process) return;
    if (!shape.ordinary && types.isModuleNamespaceObject(object)) return;
    const builtIn = shape.ordinary ? undefined : builtInContent(object, this.#redact);
    if (!builtIn) {
      const keys = ownKeys(object);
      this.#fields(object, shape, keys, members);
      const content = customContent(object, keys, shape, members);
      if (content) this.#content(content);
      return;
    }
    this.#content(builtIn);
    if (ArrayBuffer.isView(object) || (!shape.supers && members.calls.length === 0)) return;
    const isItem = (/** @type {PropertyKey} */ key) =>
      Array.isArray(object) && typeof key === 'string' && /^(?:\d+|length)$/.test(key);
    this.#fields(
      object,
      shape,
      ownKeys(object).filter((key) => !isItem(key)),
      members,
    );
  }

  /**
   * @param {object} object
   * @param {Shape} shape
   * @param {(string | symbol)[]} keys
   * @param {Members} members
   */
  #fields(object, shape, keys, { defaults, calls }) {
    let count = 0;
    this.#out.text(',"fields":{');
    for (const key of keys) {
      // Reading a stack formats it, which may call the program's `Error.prepareStackTrace`.
      if (key === 'stack' && types.isNativeError(object)) continue;
      const descriptor = getOwnPropertyDescriptor(object, key);
      if (!descriptor || (descriptor.get && hasBackingField(key, keys, shape))) continue;
      const name = typeof key === 'string' ? key : symbolName(key, keys);
      this.#field(count++, label(name), descriptor.get ? UNKNOWN : descriptor.value);
    }
    const hidden = shape.privateNames.length > 0 ? privateValues(object, shape.privateNames) : [];
    for (let index = 0; index < hidden.length; index++) {
      this.#field(count++, shape.privateLabels[index] ?? '', hidden[index]);
    }
    if (defaults.size > 0) {
      for (const [name, value] of defaults)
        if (!Object.hasOwn(object, name)) this.#field(count++, label(name), value);
    }
    for (const name of calls)
      if (name in object) this.#field(count++, label(`${name}()`), this.#call(object, name));
    this.#out.text('}');
  }

  /**
   * @param {number} index
   * @param {string} key With its colon.
   * @param {unknown} value
   */
  #field(index, key, value) {
    if (index > 0) this.#out.text(',');
    this.#out.text(key);
    this.#value(value);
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

  /** @param {import('./containers.js').Content} content */
  #content(content) {
    const out = this.#out;
    out.text(',"value":');
    if (content === UNKNOWN) {
      this.#value(content);
    } else if ('map' in content) {
      out.text('{"map":[');
      this.#each(content.map, (entry) => this.#items('[', entry, ']'));
      out.text(']}');
    } else if ('set' in content) {
      this.#items('{"set":[', content.set, ']}');
    } else {
      this.#items('[', content.list, ']');
    }
  }

  /**
   * @param {string} open
   * @param {Iterable<unknown>} items
   * @param {string} close
   */
  #items(open, items, close) {
    this.#out.text(open);
    this.#each(items, (item) => this.#value(item));
    this.#out.text(close);
  }
}

module.exports = { Walker };
