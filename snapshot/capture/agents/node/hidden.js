// Reads what JavaScript hides: `#private` fields, the inside of a proxy, a lost constructor, who is alive.
'use strict';

const v8 = require('node:v8');
const { inspector } = require('./inspector.js');

const NATIVES_FLAG = /^--allow[-_]natives[-_]syntax$/;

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

/** @typedef {(object: object, name: string) => unknown} PrivateReader */

/** @returns {PrivateReader | null} null where V8 has no such intrinsic, which it never promised. */
function compileReader() {
  v8.setFlagsFromString('--allow-natives-syntax');
  try {
    const read = /** @type {PrivateReader} */ (
      new Function('object', 'name', 'return %GetPrivateMember(object, name)')
    );
    const sample = new Function('return new (class { #field = 7 })()')();
    return read(sample, '#field') === 7 ? read : null;
  } catch {
    return null;
  } finally {
    if (!process.execArgv.some((flag) => NATIVES_FLAG.test(flag))) {
      v8.setFlagsFromString('--no-allow-natives-syntax');
    }
  }
}

/** @type {PrivateReader | null | undefined} */
let reader;

/**
 * The values of an object's private fields; undefined for one not yet initialised.
 * @param {object} object
 * @param {string[]} names As declared, from the base class down. A name may repeat.
 * @returns {unknown[]}
 */
function privateValues(object, names) {
  if (reader === undefined) reader = compileReader();
  const read = reader;
  try {
    if (read) return names.map((name) => read(object, name));
  } catch (error) {
    // V8 drops the code of an idle function, and cannot compile this one again without the flag.
    if (error instanceof SyntaxError) reader = undefined;
  }
  const found = hiddenProperties(object, 'privateProperties');
  return names.map((name) => {
    const index = found.findIndex(([other]) => other === name);
    return index < 0 ? undefined : found.splice(index, 1)[0]?.[1];
  });
}

module.exports = { builderName, hiddenProperties, liveHeirs, privateValues, survivors };
