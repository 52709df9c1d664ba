// Writes what is reachable from some roots as the members of a dump.
// The walk uses a queue and runs none of the program's code: it reads descriptors, not
// properties, and containers through the built-in methods as they were at start-up.
'use strict';

const { types } = require('node:util');
const { privateValues } = require('./hidden.js');
const { createMarks } = require('./marks.js');
const { Output } = require('./output.js');
const { shapeOf } = require('./shapes.js');
const {
  isObject,
  itemsOf,
  label,
  primitiveText,
  simplified,
  sparseEntries,
  symbolName,
} = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */

const { getOwnPropertyDescriptor, ownKeys } = Reflect;
const mapEntries = Map.prototype.entries;
const setValues = Set.prototype.values;
const typedValues = Object.getPrototypeOf(Int8Array.prototype).values;

/** Dumps states, one at a time. An object has the same id in all of them. */
class Walker {
  /** @type {ReturnType<typeof createMarks<{ id: number, walk: number }>>} */
  #known = createMarks();
  #out = new Output();
  #lastId;
  #walk = 0;
  /** @type {object[]} */
  #queue = [];
  #truncated = false;
  #maxObjects;
  #statics;

  /** @param {{ maxObjects?: number, firstId?: number, statics?: string[] }} [options] */
  constructor({ maxObjects = Infinity, firstId = 1, statics = [] } = {}) {
    this.#maxObjects = maxObjects;
    this.#lastId = firstId - 1;
    this.#statics = statics.map((name) => name.split(/[./]/).reverse());
  }

  /**
   * Writes the `roots`, `objects`, `types` and `truncated` members, without the outer braces.
   * @param {Iterable<[string, unknown]>} roots
   * @param {(bytes: Buffer) => void} write Must copy the bytes if it keeps them.
   */
  walk(roots, write) {
    const out = this.#out;
    out.start(write);
    this.#walk += 1;
    this.#truncated = false;
    try {
      out.text('"roots":');
      this.#members(roots);
      out.text(',"objects":[');
      const classes = this.#objects();
      out.text('],"types":{');
      this.#each(classes, ([name, { supers, statics }]) => {
        out.text(`${name}:{"supers":[${supers}]`);
        if (statics.size > 0) {
          out.text(',"statics":');
          this.#members(statics);
        }
        out.text('}');
      });
      out.text(this.#truncated ? '},"truncated":true' : '}');
      out.flush();
    } finally {
      this.#queue = [];
    }
  }

  /** Writes the queue as it grows, and gives the classes that have an entry under `types`. */
  #objects() {
    const out = this.#out;
    /** @type {Map<string, { supers: string, statics: Map<string, unknown> }>} */
    const classes = new Map();
    this.#each(this.#queue, (object) => {
      const shape = shapeOf(object);
      if (!classes.has(shape.name)) {
        classes.set(shape.name, { supers: shape.supers, statics: this.#staticsOf(shape) });
      }
      out.text('{"id":');
      out.natural(this.#known.get(object)?.id ?? 0);
      out.text(',"type":');
      out.text(shape.name);
      this.#state(object, shape);
      out.text('}');
    });
    return [...classes].filter(([, { supers, statics }]) => supers || statics.size > 0);
  }

  /**
   * The static fields that the mapping names. Their objects are queued now, while it is not too late.
   * @param {Shape} shape
   */
  #staticsOf(shape) {
    /** @type {Map<string, unknown>} */
    const statics = new Map();
    for (const [field = '', owner] of this.#statics) {
      if (owner !== undefined && !shape.classes.includes(owner)) continue;
      const found = shape.constructors.map((of) => getOwnPropertyDescriptor(of, field)).find(Boolean);
      if (!found?.enumerable || !('value' in found)) continue;
      const value = isObject(found.value) ? simplified(found.value) : found.value;
      if (isObject(value)) this.#enqueue(value);
      statics.set(field, value);
    }
    return statics;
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

  /** @param {Iterable<[string, unknown]>} members */
  #members(members) {
    this.#out.text('{');
    this.#each(members, ([name, value]) => {
      this.#out.text(label(name));
      this.#value(value);
    });
    this.#out.text('}');
  }

  /** @param {unknown} value */
  #value(value) {
    const out = this.#out;
    if (!isObject(value)) {
      if (typeof value === 'number' && value >>> 0 === value) out.natural(value);
      else out.text(primitiveText(value));
      return;
    }
    const simpler = this.#known.get(value) ? value : simplified(value);
    if (simpler !== value) {
      this.#value(simpler);
      return;
    }
    const id = this.#enqueue(value);
    out.text(id ? '{"ref":' : '{"cut":true');
    if (id) out.natural(id);
    out.text('}');
  }

  /**
   * Makes an object part of this dump and gives its id, or 0 if the dump is full.
   * @param {object} object
   */
  #enqueue(object) {
    let known = this.#known.get(object);
    if (known?.walk === this.#walk) return known.id;
    if (this.#queue.length >= this.#maxObjects) {
      this.#truncated = true;
      return 0;
    }
    if (!known) {
      known = { id: ++this.#lastId, walk: 0 };
      this.#known.set(object, known);
    }
    known.walk = this.#walk;
    this.#queue.push(object);
    return known.id;
  }

  /**
   * An object's `fields` and `value` members, each after a comma.
   * @param {object} object
   * @param {Shape} shape
   */
  #state(object, shape) {
    // Past these the walk would take in the whole runtime.
    if (typeof object === 'function' || object === globalThis || object === process) return;
    if (!shape.ordinary && types.isModuleNamespaceObject(object)) return;
    if (shape.ordinary || !this.#content(object)) {
      this.#fields(object, shape, ownKeys(object));
    } else if (shape.supers && !ArrayBuffer.isView(object)) {
      const isItem = (/** @type {PropertyKey} */ key) =>
        Array.isArray(object) && typeof key === 'string' && /^(?:\d+|length)$/.test(key);
      this.#fields(
        object,
        shape,
        ownKeys(object).filter((key) => !isItem(key)),
      );
    }
  }

  /**
   * @param {object} object
   * @param {Shape} shape
   * @param {(string | symbol)[]} keys
   */
  #fields(object, shape, keys) {
    const out = this.#out;
    out.text(',"fields":{');
    let separator = '';
    for (const key of keys) {
      // Reading a stack formats it, which may call the program's `Error.prepareStackTrace`.
      if (key === 'stack' && types.isNativeError(object)) continue;
      const descriptor = getOwnPropertyDescriptor(object, key);
      if (!descriptor || !('value' in descriptor)) continue;
      out.text(separator);
      separator = ',';
      out.text(label(typeof key === 'string' ? key : symbolName(key, keys)));
      this.#value(descriptor.value);
    }
    const hidden = shape.privateNames.length > 0 ? privateValues(object, shape.privateNames) : [];
    for (let index = 0; index < hidden.length; index++) {
      out.text(separator);
      separator = ',';
      out.text(shape.privateLabels[index] ?? '');
      this.#value(hidden[index]);
    }
    out.text('}');
  }

  /**
   * Writes the content of a container, and says whether the object is one.
   * @param {object} object
   */
  #content(object) {
    if (Array.isArray(object)) {
      const entries = sparseEntries(object);
      if (entries) this.#entries(entries);
      else this.#items('[', itemsOf(object), ']');
    } else if (types.isMap(object)) {
      this.#entries(mapEntries.call(object));
    } else if (types.isSet(object)) {
      this.#items('{"set":[', setValues.call(object), ']}');
    } else if (types.isTypedArray(object)) {
      this.#items('[', 0 in object ? typedValues.call(object) : [], ']');
    } else if (types.isWeakMap(object) || types.isWeakSet(object)) {
      // The language gives no way to list these, and unknown must never read as empty.
      this.#out.text(',"value":{"cut":true}');
    } else {
      return false;
    }
    return true;
  }

  /**
   * @param {string} open
   * @param {Iterable<unknown>} items
   * @param {string} close
   */
  #items(open, items, close) {
    this.#out.text(`,"value":${open}`);
    this.#each(items, (item) => this.#value(item));
    this.#out.text(close);
  }

  /** @param {Iterable<[unknown, unknown]>} entries */
  #entries(entries) {
    const out = this.#out;
    out.text(',"value":{"map":[');
    this.#each(entries, ([key, item]) => {
      out.text('[');
      this.#value(key);
      out.text(',');
      this.#value(item);
      out.text(']');
    });
    out.text(']}');
  }
}

module.exports = { Walker };
