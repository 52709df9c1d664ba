// The difference between a collection and an earlier copy of its items.
//
// Applying the splices to the copy gives the collection's items, in order. The splices ascend and do not overlap.
// For example, from `[a, b, c]` to `[b, c, d]`, a set has `{ at: 0, count: 1, items: [] }` and
// `{ at: 3, count: 0, items: [d] }`.
'use strict';

const { setValues } = require('./containers.js');

/**
 * `at` and `count` are in entries. Like the copy, `items` has each key of a map followed by its value.
 * @typedef {{ at: number, count: number, items: unknown[] }} Splice
 */

/** More splices than this, or more items than that, are applied by making a new copy. */
const MOST_SPLICES_IN_PLACE = 8;
const MOST_ITEMS_IN_PLACE = 1024;

const { keys: mapKeys, values: mapValues } = Map.prototype;

/**
 * Whether two values are written alike, as 0 and -0 are, and as NaN and NaN are.
 * @param {unknown} a
 * @param {unknown} b
 */
function same(a, b) {
  return a === b || (a !== a && b !== b);
}

/**
 * The splice to which a change at a position belongs: the last one if that ends there, or else a new one.
 * @param {Splice[]} splices
 * @param {number} at
 */
function spliceAt(splices, at) {
  const last = splices.at(-1);
  if (last && last.at + last.count === at) return last;
  /** @type {Splice} */
  const splice = { at, count: 0, items: [] };
  splices.push(splice);
  return splice;
}

/**
 * A list that kept its length is compared item by item. Any other keeps its common start and end.
 * @param {unknown[]} copy
 * @param {ArrayLike<unknown>} list
 * @param {number} length
 */
function listSplices(copy, list, length) {
  /** @type {Splice[]} */
  const splices = [];
  if (copy.length === length) {
    for (let index = 0; index < length; index++) {
      const item = list[index];
      if (same(item, copy[index])) continue;
      const splice = spliceAt(splices, index);
      splice.count += 1;
      splice.items.push(item);
    }
    return splices;
  }
  const shorter = Math.min(copy.length, length);
  let start = 0;
  while (start < shorter && same(list[start], copy[start])) start++;
  let end = 0;
  while (start + end < shorter && same(list[length - end - 1], copy[copy.length - end - 1])) end++;
  const splice = spliceAt(splices, start);
  splice.count = copy.length - start - end;
  for (let index = start; index < length - end; index++) splice.items.push(list[index]);
  return splices;
}

/**
 * A set keeps its order, and adds only at its end. So the copy's items that do not come next have been removed.
 * @param {unknown[]} copy
 * @param {Set<unknown>} set
 */
function setSplices(copy, set) {
  /** @type {Splice[]} */
  const splices = [];
  let next = 0;
  for (const item of setValues.call(set)) {
    if (next < copy.length && item === copy[next]) {
      next += 1;
      continue;
    }
    while (next < copy.length && !same(item, copy[next])) spliceAt(splices, next++).count += 1;
    if (next < copy.length) next += 1;
    else spliceAt(splices, next).items.push(item);
  }
  if (next < copy.length) spliceAt(splices, next).count += copy.length - next;
  return splices;
}

/**
 * The same goes for the keys of a map.
 * @param {unknown[]} copy
 * @param {Map<unknown, unknown>} map
 */
function mapSplices(copy, map) {
  /** @type {Splice[]} */
  const splices = [];
  const size = copy.length / 2;
  let next = 0;
  // Iterating the entries would allocate an array for each.
  const values = mapValues.call(map);
  for (const key of mapKeys.call(map)) {
    const { value } = values.next();
    // V8 tunes each comparison to what it has seen, so this common case does not share those of `same`.
    if (next < size && key === copy[2 * next] && value === copy[2 * next + 1]) {
      next += 1;
      continue;
    }
    while (next < size && !same(key, copy[2 * next])) spliceAt(splices, next++).count += 1;
    if (next === size) {
      spliceAt(splices, next).items.push(key, value);
    } else if (same(value, copy[2 * next + 1])) {
      next += 1;
    } else {
      const splice = spliceAt(splices, next++);
      splice.count += 1;
      splice.items.push(key, value);
    }
  }
  if (next < size) spliceAt(splices, next).count += size - next;
  return splices;
}

/**
 * @param {unknown[]} copy
 * @param {import('./containers.js').Content} content Of the kind that was copied.
 * @returns {Splice[]}
 */
function splicesOf(copy, content) {
  if (content.kind === 'list') return listSplices(copy, content.source, content.length);
  if (content.kind === 'set') return setSplices(copy, content.source);
  return content.kind === 'map' ? mapSplices(copy, content.source) : [];
}

/**
 * The copy after the splices, which may be the same array.
 * @param {unknown[]} copy
 * @param {Splice[]} splices
 * @param {number} width How many items an entry has.
 */
function spliced(copy, splices, width) {
  if (
    splices.length <= MOST_SPLICES_IN_PLACE &&
    splices.every(({ items }) => items.length <= MOST_ITEMS_IN_PLACE)
  ) {
    for (const { at, count, items } of splices.toReversed()) copy.splice(at * width, count * width, ...items);
    return copy;
  }
  const result = [];
  let next = 0;
  for (const { at, count, items } of splices) {
    while (next < at * width) result.push(copy[next++]);
    for (const item of items) result.push(item);
    next += count * width;
  }
  while (next < copy.length) result.push(copy[next++]);
  return result;
}

module.exports = { same, spliced, splicesOf };
