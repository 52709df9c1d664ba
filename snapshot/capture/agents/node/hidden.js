// Reads what JavaScript hides: `#private` fields, the inside of a proxy, a lost constructor, who is alive.
'use strict';

const { inspector } = require('./inspector.js');
const { withIntrinsics } = require('./intrinsics.js');

/**
 * The hidden properties of one kind.
 * @param {object} object
 * @param {'privateProperties' | 'internalProperties'} kind
 * @returns {[string, any][]}
 */
function hiddenProperties(object, kind) {
  return inspector().exposing(object, (remote, fetch) => {
    const request = { objectId: remote().objectId, ownProperties: true };
    /** @type {{ name: string, value: object }[]} */
    const found = inspector().ask('Runtime.getProperties', request)[kind] ?? [];
    const stored = found.filter((property) => property.value);
    const values = fetch(stored.map((property) => property.value));
    return stored.map((property, index) => [property.name, values[index]]);
  });
}

/**
 * The name of the function that built an object, which V8 knows even if its prototype does not.
 * @param {object} object
 * @returns {string}
 */
function builderName(object) {
  return inspector().exposing(object, (remote) => remote().className);
}

/**
 * Collects the garbage, which takes tens of milliseconds, and lists all that inherits from a prototype.
 * @param {object} prototype
 * @returns {object[]}
 */
function liveHeirs(prototype) {
  return inspector().exposing(prototype, (remote, fetch) => {
    const request = { prototypeObjectId: remote().objectId, objectGroup: 'embee' };
    return fetch([inspector().ask('Runtime.queryObjects', request).objects])[0];
  });
}

/**
 * Collects the garbage, and lists what is then left in a weak set.
 * @param {WeakSet<object>} set
 * @returns {object[]}
 */
function survivors(set) {
  liveHeirs({});
  const entries = new Map(hiddenProperties(set, 'internalProperties')).get('[[Entries]]') ?? [];
  return Array.from(entries, ({ value }) => value);
}

/** @typedef {(object: object) => unknown} PrivateReader Gives undefined for a field that is not yet initialised. */

/** The readers that the rewriter has put into classes, by name. @type {WeakMap<Function, Record<string, PrivateReader>>} */
const exposed = new WeakMap();

/** It takes a third of a microsecond. The result is in an array, to tell it from having no such intrinsic. */
const getPrivateMember = withIntrinsics('object, name', 'return [%GetPrivateMember(object, name)]');

/**
 * @param {Function} owner
 * @param {Record<string, PrivateReader>} readers
 */
function exposePrivate(owner, readers) {
  exposed.set(owner, readers);
}

/**
 * The quickest way that there is to read a private field.
 * @param {Function} owner
 * @param {string} name
 * @param {number} rank How many of the class's ancestors have a field of that name too.
 * @returns {PrivateReader}
 */
function privateReader(owner, name, rank) {
  /** @type {PrivateReader} */
  const inspect = (object) =>
    hiddenProperties(object, 'privateProperties').filter(([other]) => other === name)[rank]?.[1];
  /** @type {PrivateReader} */
  const read = (object) => {
    try {
      // Until a subclass's field is initialised, the intrinsic would give that of its ancestor.
      const found = rank === 0 && getPrivateMember(object, name);
      return found ? found[0] : inspect(object);
    } catch {
      return inspect(object);
    }
  };
  return exposed.get(owner)?.[name] ?? read;
}

module.exports = { builderName, exposePrivate, hiddenProperties, liveHeirs, privateReader, survivors };
