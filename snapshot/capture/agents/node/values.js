// Reads single values and names, without running the program's code.
'use strict';

const { types } = require('node:util');
const { ownValue, shapeOf, unproxied } = require('./shapes.js');

const INT64 = 1n << 63n;
const MOST_LABELS = 1 << 12;
// An array longer than this may be nearly all holes, and is then written as a map.
const SPARSE_LENGTH = 1 << 20;

const quote = JSON.stringify;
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

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isObject(value) {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/** @param {unknown} value Not an object. */
function primitiveText(value) {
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
    default:
      return 'null';
  }
}

/** @param {unknown[]} array */
function itemsOf(array) {
  const items = [];
  for (let index = 0; index < array.length; index++) items.push(ownValue(array, index));
  return items;
}

/**
 * The indices and items of a very long array that is mostly holes; else nothing.
 * @param {unknown[]} array
 * @returns {[number, unknown][] | undefined}
 */
function sparseEntries(array) {
  const keys = array.length > SPARSE_LENGTH ? Object.keys(array) : undefined;
  if (!keys || keys.length * 2 >= array.length) return undefined;
  return keys.filter((key) => /^\d+$/.test(key)).map((key) => [Number(key), ownValue(array, key)]);
}

module.exports = { isObject, itemsOf, label, primitiveText, simplified, sparseEntries, symbolName };
