// Objects that only wrap another value.
'use strict';

const { types } = require('node:util');
const { behind, collectionDraft } = require('./proxies.js');
const { shapeOf } = require('./shapes.js');
const { isObject } = require('./values.js');

const { deref } = WeakRef.prototype;
/** @type {[(value: unknown) => boolean, () => unknown][]} */
const BOXES = [
  [types.isNumberObject, Number.prototype.valueOf],
  [types.isStringObject, String.prototype.valueOf],
  [types.isBooleanObject, Boolean.prototype.valueOf],
  [types.isBigIntObject, BigInt.prototype.valueOf],
];

/**
 * What a proxy, a draft, a box or a weak reference stands for. Any other value is itself.
 * @param {unknown} value
 * @returns {unknown}
 */
function simplified(value) {
  if (!isObject(value)) return value;
  if (types.isProxy(value)) return simplified(behind(value));
  const shape = shapeOf(value);
  if (shape.ordinary || Array.isArray(value)) return value;
  if (types.isBoxedPrimitive(value)) return BOXES.find(([test]) => test(value))?.[1].call(value) ?? value;
  if (types.isMap(value) || types.isSet(value)) return collectionDraft(value) ?? value;
  try {
    return shape.classes.includes('WeakRef') ? deref.call(value) : value;
  } catch {
    return value;
  }
}

module.exports = { simplified };
