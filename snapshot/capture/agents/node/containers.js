// Reads the content of collections, through the built-in methods as they were at start-up.
'use strict';

const { types } = require('node:util');
const { withIntrinsics } = require('./intrinsics.js');
const { UNKNOWN, isIndex, ownValue } = require('./values.js');

/** @typedef {import('./shapes.js').Inherited} Inherited */
/** @typedef {import('./shapes.js').Shape} Shape */
/**
 * A collection, whose source can be read without running the program's code.
 * @typedef {{ kind: 'list', source: ArrayLike<unknown>, length: number } | { kind: 'set', source: Set<unknown> }
 *   | { kind: 'map', source: Map<unknown, unknown> } | { kind: 'unknown' }} Content
 */

/** @type {Content} */
const UNREAD = { kind: 'unknown' };

// An array longer than this may be nearly all holes, and is then written as a map.
const SPARSE_LENGTH = 1 << 20;
/** Arrays of bytes or of UTF-16 code units. */
const MAY_HOLD_TEXT = [types.isInt8Array, types.isUint8Array, types.isUint8ClampedArray, types.isUint16Array];
const UNREADABLE = [types.isWeakMap, types.isWeakSet, types.isAnyArrayBuffer, types.isDataView];

const mapEntries = Map.prototype.entries;
const setValues = Set.prototype.values;
const typedArrayPrototype = Object.getPrototypeOf(Int8Array.prototype);
const { includes } = Array.prototype;
/** Only an array in dictionary mode can have a getter as an item. */
const storesItems = withIntrinsics('array', 'return !%HasDictionaryElements(array)');

/** The classes of which an instance has been read as an array-like with items. @type {WeakSet<Shape>} */
const listShapes = new WeakSet();

/**
 * @param {object} array
 * @param {number} length
 * @returns {Content}
 */
function listOf(array, length) {
  const source = [];
  for (let index = 0; index < length; index++) {
    const descriptor = Reflect.getOwnPropertyDescriptor(array, index);
    source.push(descriptor?.get ? UNKNOWN : descriptor?.value);
  }
  return { kind: 'list', source, length };
}

/**
 * @param {unknown[]} array
 * @param {Inherited} inherited
 * @returns {Content}
 */
function arrayContent(array, { fillsHoles }) {
  const { length } = array;
  const isPlain = !fillsHoles && storesItems(array);
  const mayBeSparse = length > SPARSE_LENGTH && (!isPlain || includes.call(array, undefined));
  const keys = mayBeSparse ? Object.keys(array) : undefined;
  if (!keys || keys.length * 2 >= length)
    return isPlain ? { kind: 'list', source: array, length } : listOf(array, length);
  return {
    kind: 'map',
    source: new Map(keys.filter(isIndex).map((key) => [Number(key), ownValue(array, key)])),
  };
}

/**
 * The content of one of the language's own collections; nothing for any other object.
 * @param {object} object
 * @param {Inherited} inherited
 * @param {boolean} redact
 * @returns {Content | undefined}
 */
function builtInContent(object, inherited, redact) {
  if (Array.isArray(object)) return arrayContent(object, inherited);
  if (types.isMap(object)) return { kind: 'map', source: object };
  if (types.isSet(object)) return { kind: 'set', source: object };
  if (redact && MAY_HOLD_TEXT.some((test) => test(object))) return UNREAD;
  if (types.isTypedArray(object))
    return { kind: 'list', source: object, length: Reflect.get(typedArrayPrototype, 'length', object) };
  return UNREADABLE.some((test) => test(object)) ? UNREAD : undefined;
}

/**
 * A copy of a collection's items. Each key of a map is followed by its value.
 * @param {Content} content
 */
function itemsOf(content) {
  const items = [];
  if (content.kind === 'list') for (let at = 0; at < content.length; at++) items.push(content.source[at]);
  else if (content.kind === 'set') for (const item of setValues.call(content.source)) items.push(item);
  else if (content.kind === 'map')
    for (const entry of mapEntries.call(content.source)) items.push(entry[0], entry[1]);
  return items;
}

/**
 * The content of an array-like, such as `{ 0: a, 1: b, length: 2 }`. Any other object that can be iterated is
 * a collection that only its own code can read, and unknown must never be taken for empty or for one item.
 * @param {object} object
 * @param {(string | symbol)[]} keys Its own keys, among which indices come first.
 * @param {Shape} shape
 * @param {Inherited} inherited
 * @returns {Content | undefined}
 */
function customContent(object, keys, shape, inherited) {
  const isIndexed = keys[0] === '0';
  const isIterable =
    inherited.isIterable || (typeof keys.at(-1) === 'symbol' && keys.includes(Symbol.iterator));
  const hasLength = keys.includes('length');
  if (!isIndexed && !isIterable && !hasLength && !inherited.hasListMethods) return undefined;
  const length = hasLength ? ownValue(object, 'length') : inherited.defaults.get('length');
  const hasClass = shape.changeable.length > 0;
  if (Number.isInteger(length) && isIndexed && keys[length - 1] === String(length - 1)) {
    if (hasClass) listShapes.add(shape);
    return listOf(object, length);
  }
  // A `length` of 0 is not enough: a piece of rope has one too.
  const looksLikeList =
    isIterable || inherited.hasListMethods || listShapes.has(shape) || (hasClass && keys.length === 1);
  if (length === 0 && looksLikeList) return listOf(object, 0);
  return isIterable || (isIndexed && (listShapes.has(shape) || inherited.getters.has('length')))
    ? UNREAD
    : undefined;
}

module.exports = { builtInContent, customContent, itemsOf, listShapes, mapEntries, setValues };
