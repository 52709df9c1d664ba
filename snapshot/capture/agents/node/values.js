// Reads single values and names, without running the program's code.
'use strict';

/** Stands for a value that cannot be read. */
const UNKNOWN = Symbol('unknown');

const INT64 = 1n << 63n;
const NINE = 57;
const MOST_LABELS = 1 << 12;

const quote = JSON.stringify;
const sourceOf = Function.prototype.toString;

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
 * An own data property; undefined for an accessor.
 * @param {object} object
 * @param {PropertyKey} key
 * @returns {any}
 */
function ownValue(object, key) {
  return Reflect.getOwnPropertyDescriptor(object, key)?.value;
}

/**
 * Whether a function belongs to the engine, or was made by `bind`.
 * @param {unknown} callable
 */
function isNative(callable) {
  return typeof callable === 'function' && sourceOf.call(callable).endsWith('{ [native code] }');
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

/**
 * Whether a key is one of those that an object lists first, and keeps apart from its hidden class.
 * @param {string | symbol | undefined} key
 */
function isIndex(key) {
  return typeof key === 'string' && key.charCodeAt(0) <= NINE && /^\d+$/.test(key);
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
      return value === UNKNOWN ? '{"unknown":true}' : `{"enum":${quote(value.description ?? '')}}`;
    default:
      return 'null';
  }
}

module.exports = { UNKNOWN, isIndex, isNative, isObject, label, ownValue, primitiveText, symbolName };
