// Reads the content of collections, through the built-in methods as they were at start-up.
'use strict';

const { types } = require('node:util');
const { UNKNOWN, ownValue } = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */
/**
 * @typedef {{ list: Iterable<unknown> } | { set: Iterable<unknown> } | { map: Iterable<[unknown, unknown]> }
 *   | typeof UNKNOWN} Content
 */

// An array longer than this may be nearly all holes, and is then written as a map.
const SPARSE_LENGTH = 1 << 20;
/** Arrays of bytes or of UTF-16 code units. */
const MAY_HOLD_TEXT = [types.isInt8Array, types.isUint8Array, types.isUint8ClampedArray, types.isUint16Array];
const UNREADABLE = [types.isWeakMap, types.isWeakSet, types.isAnyArrayBuffer, types.isDataView];

const mapEntries = Map.prototype.entries;
const setValues = Set.prototype.values;
const typedValues = Object.getPrototypeOf(Int8Array.prototype).values;

/** The classes of which an instance has been read as an array-like with items. @type {WeakSet<Shape>} */
const listShapes = new WeakSet();

/**
 * @param {object} array
 * @param {number} length
 */
function itemsOf(array, length) {
  const items = [];
  for (let index = 0; index < length; index++) {
    const descriptor = Reflect.getOwnPropertyDescriptor(array, index);
    items.push(descriptor?.get ? UNKNOWN : descriptor?.value);
  }
  return items;
}

/**
 * @param {unknown[]} array
 * @returns {Content}
 */
function arrayContent(array) {
  const keys = array.length > SPARSE_LENGTH ? Object.keys(array) : undefined;
  if (!keys || keys.length * 2 >= array.length) return { list: itemsOf(array, array.length) };
  return { map: keys.filter((key) => /^\d+$/.test(key)).map((key) => [Number(key), ownValue(array, key)]) };
}

/**
 * The content of one of the language's own collections; nothing for any other object.
 * @param {object} object
 * @param {boolean} redact
 * @returns {Content | undefined}
 */
function builtInContent(object, redact) {
  if (Array.isArray(object)) return arrayContent(object);
  if (types.isMap(object)) return { map: mapEntries.call(object) };
  if (types.isSet(object)) return { set: setValues.call(object) };
  if (redact && MAY_HOLD_TEXT.some((test) => test(object))) return UNKNOWN;
  if (types.isTypedArray(object)) return { list: 0 in object ? typedValues.call(object) : [] };
  return UNREADABLE.some((test) => test(object)) ? UNKNOWN : undefined;
}

/**
 * The content of an array-like, such as `{ 0: a, 1: b, length: 2 }`. Any other object that can be iterated is
 * a collection that only its own code can read, and unknown must never be taken for empty or for one item.
 * @param {object} object
 * @param {(string | symbol)[]} keys Its own keys, among which indices come first.
 * @param {Shape} shape
 * @param {import('./shapes.js').Inherited} inherited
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
    return { list: itemsOf(object, length) };
  }
  // A `length` of 0 is not enough: a piece of rope has one too.
  const looksLikeList =
    isIterable || inherited.hasListMethods || listShapes.has(shape) || (hasClass && keys.length === 1);
  if (length === 0 && looksLikeList) return { list: [] };
  return isIterable || (isIndexed && (listShapes.has(shape) || inherited.getters.has('length')))
    ? UNKNOWN
    : undefined;
}

module.exports = { builtInContent, customContent };
