// What the walker needs to know about a prototype, worked out without running a getter.
'use strict';

const { builderName, liveHeirs, privateReader } = require('./hidden.js');
const { unproxied } = require('./proxies.js');
const { readerFor } = require('./readings.js');
const { syntaxOf } = require('./syntax.js');
const { isIndex, isNative, ownValue } = require('./values.js');

// Instances of these keep their state outside their properties.
const EXOTIC =
  /^(?:Date|Number|String|Boolean|BigInt|WeakRef|(?:Weak)?(?:Map|Set)|(?:Typed)?Array|(?:Shared)?ArrayBuffer|DataView)$/;
/** A search of the heap is slow, and some programs make prototypes without end. */
const MOST_SEARCHES = 8;
const NO_PROTOTYPE = Object.create(null);
const sourceOf = Function.prototype.toString;

/**
 * @typedef {object} Shape
 * @property {object[]} prototypes The chain, from the nearest.
 * @property {object[]} changeable Those that are not the engine's own.
 * @property {Function[]} constructors The class and then its ancestors.
 * @property {string[]} classes Their names.
 * @property {string} name The class's name, as JSON.
 * @property {string} supers The ancestors' names, as the inside of a JSON array.
 * @property {boolean} ordinary Whether instances have nothing but fields, which spares many tests.
 * @property {boolean} isPlainArray Whether this is the engine's own `Array`.
 * @property {import('./readings.js').Reader | undefined} reader Present if instances are values.
 * @property {string[]} privateNames
 * @property {string[]} privateLabels For each private name, its JSON key and a colon.
 * @property {import('./hidden.js').PrivateReader[]} privateReaders
 */

/**
 * What an instance gets from its prototypes.
 * @typedef {object} Inherited
 * @property {Map<string, unknown>} defaults
 * @property {Set<string>} getters
 * @property {boolean} isIterable
 * @property {boolean} hasListMethods
 * @property {boolean} fillsHoles False for a plain array, unless a prototype has items that would fill its holes.
 */

/** @type {WeakMap<object, Shape>} */
const shapes = new WeakMap();
/** The names of classes whose prototype has no `constructor`, or an anonymous one. @type {WeakMap<object, string>} */
const knownNames = new WeakMap();
let searches = 0;

/**
 * Notes the name under which the source defines a class.
 * @param {object} prototype
 * @param {string} name
 */
function nameClass(prototype, name) {
  knownNames.set(prototype, name);
}

/**
 * An object's prototypes, from the nearest.
 * @param {object} object Not a proxy.
 */
function prototypesOf(object) {
  /** @type {object[]} */
  const chain = [];
  for (let at = object; (at = unproxied(Object.getPrototypeOf(at))) && !chain.includes(at);) chain.push(at);
  return chain;
}

/**
 * @param {object} prototype
 * @returns {Function | undefined}
 */
function constructorOf(prototype) {
  const constructor = unproxied(ownValue(prototype, 'constructor'));
  return typeof constructor === 'function' ? constructor : undefined;
}

/** @param {Function} callable */
function ownName(callable) {
  const name = ownValue(callable, 'name');
  return typeof name === 'string' ? name : '';
}

/**
 * The name of the class that a prototype belongs to; nothing if it is only an object.
 * @param {object} prototype
 */
function classNameOf(prototype) {
  const constructor = constructorOf(prototype);
  return (constructor && ownName(constructor)) || knownNames.get(prototype) || (constructor && '(anonymous)');
}

/**
 * Whether a prototype has methods but no `constructor`, as after `Shape.prototype = { grow() {} }`.
 * @param {object} prototype
 */
function hasLostConstructor(prototype) {
  if (Object.hasOwn(prototype, 'constructor') || knownNames.has(prototype)) return false;
  return Object.keys(prototype).some((key) => typeof ownValue(prototype, key) === 'function');
}

/** Looks through the heap for the functions whose prototypes do not point back to them. */
function findLostConstructors() {
  if (searches++ >= MOST_SEARCHES) return;
  for (const callable of liveHeirs(Function.prototype)) {
    const prototype =
      typeof callable === 'function' && unproxied(callable) === callable && ownValue(callable, 'prototype');
    if (!prototype || typeof prototype !== 'object' || unproxied(prototype) !== prototype) continue;
    const name = ownName(/** @type {Function} */ (callable));
    // Helpers for inheritance lend the same prototype to a throwaway function, with a name such as `F`.
    const isBetter = /^[A-Z]/.test(name) && name.length > (knownNames.get(prototype)?.length ?? 0);
    if (isBetter && !Object.hasOwn(prototype, 'constructor')) knownNames.set(prototype, name);
  }
}

/**
 * What a class's source declares.
 * @typedef {object} Declaration
 * @property {{ name: string, offset: number }[]} fields Those of its instances, with their places in that source.
 * @property {boolean} hasBody False for a class with no `constructor` member.
 */

/** @type {WeakMap<Function, Declaration>} */
const declarations = new WeakMap();

/** @param {Function} constructor */
function declarationOf(constructor) {
  let declaration = declarations.get(constructor);
  if (!declaration) {
    const isClass = /^class\b/.test(sourceOf.call(constructor));
    const syntax = isClass ? syntaxOf(constructor) : undefined;
    /** @type {import('./syntax.js').Syntax[] | undefined} */
    const members = syntax?.body.body;
    const fields = members?.filter((member) => member.type === 'PropertyDefinition' && !member.static) ?? [];
    declaration = {
      fields: fields.map(({ key, start }) => ({
        name: key.name ?? '',
        offset: start - (syntax?.start ?? 0),
      })),
      hasBody: members?.some(({ kind }) => kind === 'constructor') ?? true,
    };
    declarations.set(constructor, declaration);
  }
  return declaration;
}

/**
 * @param {object} instance
 * @returns {Shape}
 */
function describe(instance) {
  const prototypes = prototypesOf(instance);
  const changeable = prototypes.filter((prototype) => !isNative(constructorOf(prototype)));
  if (changeable.slice(1).some(hasLostConstructor)) findLostConstructors();
  const constructors = prototypes.flatMap((prototype) => constructorOf(prototype) ?? []);
  const named = prototypes.flatMap((prototype) => classNameOf(prototype) ?? []);
  const builder = prototypes[0] && hasLostConstructor(prototypes[0]) && builderName(instance);
  if (builder && !named.includes(builder)) named.unshift(builder);
  const classes = named.length > 0 ? named : ['Object'];
  const declared = [...constructors]
    .reverse()
    .filter((owner) => sourceOf.call(owner).includes('#'))
    .flatMap((owner) => declarationOf(owner).fields.map(({ name }) => ({ owner, name })))
    .filter(({ name }) => name.startsWith('#'));
  const privateNames = declared.map(({ name }) => name);
  const privateLabels = declared.map(({ owner, name }, index) => {
    const hidden = privateNames.lastIndexOf(name) > index;
    return `${JSON.stringify(hidden ? `${ownName(owner) || '(anonymous)'}.${name}` : name)}:`;
  });
  const privateReaders = declared.map(({ owner, name }, index) =>
    privateReader(owner, name, privateNames.slice(0, index).filter((other) => other === name).length),
  );
  const supers = classes.slice(1).filter((name) => name !== 'Object');
  return {
    prototypes,
    changeable,
    constructors,
    classes,
    name: JSON.stringify(classes[0]),
    supers: JSON.stringify(supers).slice(1, -1),
    ordinary:
      constructors.length > 0 && classes.at(-1) === 'Object' && !classes.some((name) => EXOTIC.test(name)),
    isPlainArray:
      classes.join() === 'Array,Object' &&
      changeable.length === 0 &&
      Object.getPrototypeOf(instance) === prototypes[0],
    reader: readerFor(instance, prototypes),
    privateNames,
    privateLabels,
    privateReaders,
  };
}

/** @param {object} object Not a proxy. */
function shapeOf(object) {
  const prototype = Object.getPrototypeOf(object) ?? NO_PROTOTYPE;
  let shape = shapes.get(prototype);
  if (!shape) {
    shape = describe(object);
    shapes.set(prototype, shape);
  }
  return shape;
}

/** @param {object} prototype */
function hasItems(prototype) {
  return Array.isArray(prototype) ? prototype.length > 0 : isIndex(Reflect.ownKeys(prototype)[0]);
}

/**
 * Reads the prototypes as they are now, since a program may change them between two dumps.
 * @param {Shape} shape
 * @returns {Inherited}
 */
function inheritedBy({ prototypes, changeable, isPlainArray }) {
  /** @type {Inherited['defaults']} */
  const defaults = new Map();
  /** @type {Inherited['getters']} */
  const getters = new Set();
  // From the farthest, so that a subclass has the last word.
  for (const prototype of [...changeable].reverse()) {
    for (const key of Object.getOwnPropertyNames(prototype)) {
      const { get, value, enumerable, set } = Reflect.getOwnPropertyDescriptor(prototype, key) ?? {};
      defaults.delete(key);
      getters.delete(key);
      // A subset signature `Open` would be filled by `isOpen`, if that were stored.
      if (get || (typeof value === 'function' && /^is[A-Z]/.test(key))) getters.add(key);
      else if (!set && typeof value !== 'function' && (enumerable || key === 'length'))
        defaults.set(key, value);
    }
  }
  /** @param {PropertyKey} key */
  const has = (key) => prototypes.some((prototype) => Object.hasOwn(prototype, key));
  return {
    defaults,
    getters,
    isIterable: has(Symbol.iterator),
    hasListMethods: has('item') || has('splice'),
    fillsHoles: !isPlainArray || prototypes.some(hasItems),
  };
}

module.exports = {
  classNameOf,
  constructorOf,
  declarationOf,
  inheritedBy,
  nameClass,
  ownName,
  prototypesOf,
  shapeOf,
};
