// Writes what is reachable from some roots as the members of a dump.
// The walk uses a queue and runs none of the program's code: it reads descriptors, not
// properties, and containers through the built-in methods as they were at start-up.
'use strict';

const { types } = require('node:util');
const { privateValues } = require('./hidden.js');
const { ownValue, shapeOf, unproxied } = require('./shapes.js');

const CUT = '{"cut":true}';
const INT64 = 1n << 63n;
const CHUNK_LENGTH = 1 << 15;
const MOST_LABELS = 1 << 12;
// An array longer than this may be nearly all holes, and is then written as a map.
const SPARSE_LENGTH = 1 << 20;

const { getOwnPropertyDescriptor, ownKeys } = Reflect;
const quote = JSON.stringify;
const eachEntry = Map.prototype.forEach;
const eachMember = Set.prototype.forEach;
const typedValues = Object.getPrototypeOf(Int8Array.prototype).values;
const timeOf = Date.prototype.getTime;
const dereference = WeakRef.prototype.deref;

/** @type {Map<string, string>} */
const labels = new Map();

/**
 * A field's name as a JSON key with its colon.
 * @param {string} name
 */
function label(name) {
  let text = labels.get(name);
  if (text === undefined) {
    if (labels.size >= MOST_LABELS) labels.clear();
    text = `${quote(name)}:`;
    labels.set(name, text);
  }
  return text;
}

/** @param {number} value */
function numberText(value) {
  if (Number.isFinite(value)) return `${value}`;
  if (Number.isNaN(value)) return '{"float":"nan"}';
  return value > 0 ? '{"float":"inf"}' : '{"float":"-inf"}';
}

/**
 * What a date, a box, a weak reference or a proxy stands for; any other object is itself.
 * @param {any} object
 * @returns {unknown}
 */
function simplified(object) {
  if (types.isProxy(object)) return unproxied(object);
  if (shapeOf(object).ordinary) return object;
  if (types.isDate(object)) return timeOf.call(object);
  if (types.isBoxedPrimitive(object)) {
    if (types.isNumberObject(object)) return Number.prototype.valueOf.call(object);
    if (types.isStringObject(object)) return String.prototype.valueOf.call(object);
    if (types.isBooleanObject(object)) return Boolean.prototype.valueOf.call(object);
  }
  if (!shapeOf(object).classes.includes('WeakRef')) return object;
  try {
    return dereference.call(object);
  } catch {
    return object;
  }
}

/** Dumps states, one at a time. An object has the same id in all of them. */
class Walker {
  /** @type {WeakMap<object, { id: number, walk: number }>} */
  #known = new WeakMap();
  #lastId;
  #walk = 0;
  /** @type {[object, number][]} */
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
   * The text comes in pieces, since a large dump is longer than a string can be.
   * @param {Iterable<[string, unknown]>} roots
   * @param {(piece: string) => void} write
   */
  walk(roots, write) {
    this.#walk += 1;
    this.#truncated = false;
    try {
      const named = Array.from(roots, ([name, root]) => `${quote(name)}:${this.#encode(root)}`);
      let text = `"roots":{${named.join(',')}},"objects":[`;
      /** @type {Map<string, string>} */
      const classes = new Map();
      let separator = '';
      for (const [object, id] of this.#queue) {
        const shape = shapeOf(object);
        if (!classes.has(shape.name)) classes.set(shape.name, this.#describe(shape));
        text += `${separator}{"id":${id},"type":${shape.name}${this.#state(object, shape)}}`;
        separator = ',';
        if (text.length > CHUNK_LENGTH) {
          write(text);
          text = '';
        }
      }
      const described = [...classes].filter(([, of]) => of).map(([name, of]) => `${name}:{${of}}`);
      write(`${text}],"types":{${described.join(',')}}${this.#truncated ? ',"truncated":true' : ''}`);
    } finally {
      this.#queue = [];
    }
  }

  /**
   * The members of a class's entry under `types`.
   * @param {import('./shapes.js').Shape} shape
   */
  #describe(shape) {
    const statics = new Set();
    for (const [field = '', owner] of shape.opaque ? [] : this.#statics) {
      if (owner !== undefined && !shape.classes.includes(owner)) continue;
      const found = shape.constructors.map((of) => getOwnPropertyDescriptor(of, field)).find(Boolean);
      if (found?.enumerable && 'value' in found) statics.add(`${quote(field)}:${this.#encode(found.value)}`);
    }
    const members = shape.supers ? [`"supers":[${shape.supers}]`] : [];
    if (statics.size > 0) members.push(`"statics":{${[...statics].join(',')}}`);
    return members.join(',');
  }

  /**
   * @param {unknown} value
   * @returns {string}
   */
  #encode(value) {
    switch (typeof value) {
      case 'number':
        return numberText(value);
      case 'string':
        return quote(value);
      case 'boolean':
        return value ? 'true' : 'false';
      case 'bigint':
        return -INT64 <= value && value < INT64 ? `${value}` : `{"int":"${value}"}`;
      case 'symbol':
        return `{"enum":${quote(value.description ?? '')}}`;
      case 'undefined':
        return 'null';
      default:
        return value === null ? 'null' : this.#reference(/** @type {object} */ (value));
    }
  }

  /** @param {object} object */
  #reference(object) {
    let known = this.#known.get(object);
    if (!known) {
      const simpler = simplified(object);
      if (simpler !== object) return this.#encode(simpler);
      known = { id: ++this.#lastId, walk: 0 };
      this.#known.set(object, known);
    }
    if (known.walk !== this.#walk) {
      if (this.#queue.length >= this.#maxObjects) {
        this.#truncated = true;
        return CUT;
      }
      known.walk = this.#walk;
      this.#queue.push([object, known.id]);
    }
    return `{"ref":${known.id}}`;
  }

  /**
   * An object's `fields` and `value` members, each after a comma.
   * @param {object} object
   * @param {import('./shapes.js').Shape} shape
   */
  #state(object, shape) {
    if (shape.opaque || object === globalThis) return '';
    if (!shape.ordinary && types.isModuleNamespaceObject(object)) return '';
    const content = shape.ordinary ? undefined : this.#content(object);
    if (content === undefined) return `,"fields":{${this.#fields(object, shape, ownKeys(object))}}`;
    if (!shape.supers || ArrayBuffer.isView(object)) return `,"value":${content}`;
    const isItem = (/** @type {PropertyKey} */ key) =>
      Array.isArray(object) && typeof key === 'string' && /^(?:\d+|length)$/.test(key);
    const keys = ownKeys(object).filter((key) => !isItem(key));
    return `,"fields":{${this.#fields(object, shape, keys)}},"value":${content}`;
  }

  /**
   * @param {object} object
   * @param {import('./shapes.js').Shape} shape
   * @param {(string | symbol)[]} keys
   */
  #fields(object, shape, keys) {
    let text = '';
    for (const key of keys) {
      // Reading a stack formats it, which may call the program's `Error.prepareStackTrace`.
      if (key === 'stack' && types.isNativeError(object)) continue;
      const descriptor = getOwnPropertyDescriptor(object, key);
      if (!descriptor || !('value' in descriptor)) continue;
      const name = typeof key === 'string' ? key : symbolName(key, keys);
      text += `${text && ','}${label(name)}${this.#encode(descriptor.value)}`;
    }
    if (shape.privateNames.length > 0) {
      privateValues(object, shape.privateNames).forEach((value, index) => {
        text += `${text && ','}${shape.privateLabels[index]}${this.#encode(value)}`;
      });
    }
    return text;
  }

  /**
   * The content of a container; undefined for any other object.
   * @param {object} object
   */
  #content(object) {
    /** @type {string[]} */
    const items = [];
    if (Array.isArray(object)) return this.#arrayContent(object);
    if (types.isMap(object)) {
      eachEntry.call(object, (item, key) => items.push(`[${this.#encode(key)},${this.#encode(item)}]`));
      return `{"map":[${items.join(',')}]}`;
    }
    if (types.isSet(object)) {
      eachMember.call(object, (item) => items.push(this.#encode(item)));
      return `{"set":[${items.join(',')}]}`;
    }
    if (ArrayBuffer.isView(object) && types.isTypedArray(object)) {
      if (0 in object) for (const item of typedValues.call(object)) items.push(this.#encode(item));
      return `[${items.join(',')}]`;
    }
    // The language gives no way to list these, and unknown must never read as empty.
    return types.isWeakMap(object) || types.isWeakSet(object) ? CUT : undefined;
  }

  /** @param {unknown[]} array */
  #arrayContent(array) {
    const indices = array.length > SPARSE_LENGTH ? Object.keys(array) : undefined;
    if (indices && indices.length * 2 < array.length) {
      const entries = indices
        .filter((index) => /^\d+$/.test(index))
        .map((index) => `[${index},${this.#encode(ownValue(array, index))}]`);
      return `{"map":[${entries.join(',')}]}`;
    }
    const items = new Array(array.length);
    for (let index = 0; index < items.length; index++) {
      items[index] = this.#encode(ownValue(array, index));
    }
    return `[${items.join(',')}]`;
  }
}

/**
 * A symbol key goes by its description, with its position added if another key has that name.
 * @param {symbol} symbol
 * @param {(string | symbol)[]} keys
 */
function symbolName(symbol, keys) {
  const name = symbol.description ?? '';
  const clashes = keys.some(
    (key) => key !== symbol && (typeof key === 'string' ? key : key.description) === name,
  );
  return clashes ? `${name}@${keys.indexOf(symbol)}` : name;
}

module.exports = { Walker };
