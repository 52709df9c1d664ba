// Reads what one object holds. It reads descriptors and not properties, so none of the program's code runs.
// An object's record in a dump is written from its state alone, so equal states mean equal records.
'use strict';

const { types } = require('node:util');
const { builtInContent, customContent } = require('./containers.js');
const { UNKNOWN, label, symbolName } = require('./values.js');

/** @typedef {import('./shapes.js').Shape} Shape */
/** @typedef {import('./shapes.js').Inherited} Inherited */

/**
 * @typedef {object} State
 * @property {string[] | undefined} labels The fields' JSON keys with their colons; absent if there is no `fields`.
 * @property {unknown[]} values The fields' values: the own ones, then the private ones, then the defaults.
 * @property {import('./containers.js').Content | undefined} content
 * @property {(string | symbol)[] | undefined} plainKeys The own keys, if each one is a field that stores its value.
 */

const { getOwnPropertyDescriptor, ownKeys } = Reflect;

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

/**
 * @param {object} object
 * @param {Shape} shape
 * @param {(string | symbol)[]} keys
 * @param {Inherited} inherited
 * @param {State['content']} content
 * @returns {State}
 */
function withFields(object, shape, keys, { defaults }, content) {
  const labels = [];
  const values = [];
  let stored = 0;
  for (const key of keys) {
    // Reading a stack formats it, which may call the program's `Error.prepareStackTrace`.
    if (key === 'stack' && types.isNativeError(object)) continue;
    const descriptor = getOwnPropertyDescriptor(object, key);
    if (!descriptor || (descriptor.get && hasBackingField(key, keys, shape))) continue;
    if (descriptor.writable !== undefined) stored += 1;
    labels.push(label(typeof key === 'string' ? key : symbolName(key, keys)));
    values.push(descriptor.get ? UNKNOWN : descriptor.value);
  }
  for (let index = 0; index < shape.privateReaders.length; index++) {
    labels.push(shape.privateLabels[index]);
    values.push(shape.privateReaders[index](object));
  }
  if (defaults.size > 0) {
    for (const [name, value] of defaults) {
      if (Object.hasOwn(object, name)) continue;
      labels.push(label(name));
      values.push(value);
    }
  }
  return { labels, values, content, plainKeys: stored === keys.length ? keys : undefined };
}

/**
 * @param {State['content']} content
 * @returns {State}
 */
function withoutFields(content) {
  return { labels: undefined, values: [], content, plainKeys: undefined };
}

/**
 * @param {object} object Not a proxy.
 * @param {Shape} shape
 * @param {Inherited & { calls: string[] }} members
 * @param {boolean} redact
 * @returns {State}
 */
function stateOf(object, shape, members, redact) {
  // Past these the walk would take in the whole runtime.
  if (typeof object === 'function' || object === globalThis || object === process)
    return withoutFields(undefined);
  if (!shape.ordinary && types.isModuleNamespaceObject(object)) return withoutFields(undefined);
  const builtIn = shape.ordinary ? undefined : builtInContent(object, members, redact);
  if (!builtIn) {
    const keys = ownKeys(object);
    return withFields(object, shape, keys, members, customContent(object, keys, shape, members));
  }
  if (ArrayBuffer.isView(object) || (!shape.supers && members.calls.length === 0))
    return withoutFields(builtIn);
  const isItem = (/** @type {PropertyKey} */ key) =>
    Array.isArray(object) && typeof key === 'string' && /^(?:\d+|length)$/.test(key);
  const keys = ownKeys(object).filter((key) => !isItem(key));
  return { ...withFields(object, shape, keys, members, builtIn), plainKeys: undefined };
}

module.exports = { stateOf };
