// The inner loops of a comparison. Each takes the members of one group and what the shadow has of them, and gives
// the positions of those that may differ. `groups.js` says why that sees every write.
'use strict';

const { mapEntries, setValues } = require('./containers.js');
const { withIntrinsics } = require('./intrinsics.js');

/** @typedef {import('./shapes.js').Shape} Shape */

const MOST_SCANNERS = 512;

/** Only an array in dictionary mode can have a getter as an item. */
const scanArrays = withIntrinsics(
  'arrays, copies, prototype, getPrototypeOf',
  `const suspects = [];
   for (let index = 0; index < arrays.length; index++) {
     const array = arrays[index], copy = copies[index];
     let isSame = array.length === copy.length && getPrototypeOf(array) === prototype && !%HasDictionaryElements(array);
     for (let at = 0; isSame && at < copy.length; at++) isSame = array[at] === copy[at];
     if (!isSame) suspects.push(index);
   }
   return suspects;`,
);

/**
 * @param {Set<unknown>[]} sets
 * @param {unknown[][]} copies
 * @param {object} prototype
 */
function scanSets(sets, copies, prototype) {
  const suspects = [];
  for (let index = 0; index < sets.length; index++) {
    const copy = copies[index];
    let isSame = Object.getPrototypeOf(sets[index]) === prototype;
    let at = 0;
    for (const item of setValues.call(sets[index])) if (item !== copy[at++]) isSame = false;
    if (!isSame || at !== copy.length) suspects.push(index);
  }
  return suspects;
}

/**
 * @param {Map<unknown, unknown>[]} maps
 * @param {unknown[][]} copies
 * @param {object} prototype
 */
function scanMaps(maps, copies, prototype) {
  const suspects = [];
  for (let index = 0; index < maps.length; index++) {
    const copy = copies[index];
    let isSame = Object.getPrototypeOf(maps[index]) === prototype;
    let at = 0;
    for (const entry of mapEntries.call(maps[index])) {
      if (entry[0] !== copy[at] || entry[1] !== copy[at + 1]) isSame = false;
      at += 2;
    }
    if (!isSame || at !== copy.length) suspects.push(index);
  }
  return suspects;
}

const COLLECTION_SCANNERS = { list: scanArrays, set: scanSets, map: scanMaps };

/** V8 tunes a function to the objects that it has seen, so each layout has its own. @type {Map<string, Function>} */
const scanners = new Map();
/** V8 shares what it has learnt between functions with the same text, so each scanner's text has a number. */
let scannersMade = 0;

/**
 * The function that finds the suspects among objects of one layout. Its text holds no name from the program.
 * @param {Shape} shape
 * @param {(string | symbol)[]} keys
 * @param {boolean} canEnumerate Whether `for ... in` is quick, and runs no trap.
 */
function scannerFor({ name, privateReaders }, keys, canEnumerate) {
  const layout = JSON.stringify([name, keys.map(String), privateReaders.length, canEnumerate]);
  const known = scanners.get(layout);
  if (known) return known;
  if (scanners.size >= MOST_SCANNERS) scanners.clear();
  const constants = [
    ...keys.map((_, index) => `const key${index} = keys[${index}];`),
    ...privateReaders.map((_, index) => `const read${index} = readers[${index}];`),
  ];
  const reads = [
    ...keys.map((_, index) => `object[key${index}]`),
    ...privateReaders.map((_, index) => `read${index}(object)`),
  ];
  // The leader is always a suspect, since reading a property may move an object to a newer hidden class.
  // Index keys are listed before all others.
  const [ofLeader, ofMember] = canEnumerate
    ? [
        'let first; for (first in leader) break;',
        'for (const key in object) { isSame = key === first; break; }',
      ]
    : ['const count = enumerableKeys(leader).length;', 'isSame = enumerableKeys(object).length === count;'];
  const scanner = withIntrinsics(
    'objects, values, leader, keys, readers, enumerableKeys',
    `// ${++scannersMade}
     ${constants.join(' ')} ${ofLeader}
     const suspects = [];
     for (let index = 0, at = 0; index < objects.length; index++, at += ${reads.length}) {
       const object = objects[index];
       let isSame = object !== leader && %HaveSameMap(object, leader) ${reads.map((read, field) => `&& ${read} === values[at + ${field}]`).join(' ')};
       if (isSame) { ${ofMember} }
       if (!isSame) suspects.push(index);
     }
     return suspects;`,
  );
  scanners.set(layout, scanner);
  return scanner;
}

module.exports = { COLLECTION_SCANNERS, scannerFor };
