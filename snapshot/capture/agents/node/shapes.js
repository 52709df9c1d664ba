// What the walker needs to know about a prototype, worked out once and without running a getter.
'use strict';

const { isProxy } = require('node:util').types;
const { builderName, declaredPrivateNames, proxyTarget } = require('./hidden.js');

// Instances of these keep their state outside their properties.
const EXOTIC = /^(?:Date|Number|String|Boolean|WeakRef|(?:Weak)?(?:Map|Set)|(?:Typed)?Array)$/;

/**
 * @typedef {object} Shape
 * @property {Function[]} constructors The class and then its ancestors.
 * @property {string[]} classes Their names.
 * @property {string} name The class's name, as JSON.
 * @property {string} supers The ancestors' names, as the inside of a JSON array.
 * @property {boolean} ordinary Whether instances have nothing but fields, which spares many tests.
 * @property {string[]} privateNames
 * @property {string[]} privateLabels For each private name, its JSON key and a colon.
 */

/** @type {WeakMap<object, Shape>} */
const shapes = new WeakMap();
const NO_PROTOTYPE = Object.create(null);

/**
 * An own data property; undefined for an accessor.
 * @param {object} object
 * @param {PropertyKey} key
 * @returns {unknown}
 */
function ownValue(object, key) {
  return Reflect.getOwnPropertyDescriptor(object, key)?.value;
}

/**
 * The value behind any number of proxies.
 * @param {unknown} value
 */
function unproxied(value) {
  while (isProxy(value)) value = proxyTarget(/** @type {object} */ (value));
  return value;
}

/** @param {object} prototype */
function constructorsOf(prototype) {
  /** @type {Function[]} */
  const constructors = [];
  for (let at = unproxied(prototype); at; at = unproxied(Object.getPrototypeOf(at))) {
    const constructor = unproxied(ownValue(at, 'constructor'));
    if (typeof constructor === 'function') constructors.push(constructor);
  }
  return constructors;
}

/** @param {Function} constructor */
function nameOf(constructor) {
  const name = ownValue(constructor, 'name');
  return typeof name === 'string' && name ? name : '(anonymous)';
}

/**
 * Whether a prototype has methods but no `constructor`, as after `Tree.prototype = new Base()`.
 * @param {object} prototype
 */
function hasLostConstructor(prototype) {
  if (isProxy(prototype) || Object.hasOwn(prototype, 'constructor')) return false;
  return Object.keys(prototype).some((key) => typeof ownValue(prototype, key) === 'function');
}

/**
 * @param {object} prototype
 * @param {object} instance
 * @returns {Shape}
 */
function describe(prototype, instance) {
  const constructors = constructorsOf(prototype);
  const classes = constructors.length > 0 ? constructors.map(nameOf) : ['Object'];
  const builder = hasLostConstructor(prototype) && builderName(instance);
  if (builder && !classes.includes(builder)) classes.unshift(builder);
  const declared = [...constructors]
    .reverse()
    .flatMap((owner) => declaredPrivateNames(owner).map((name) => ({ owner, name })));
  const privateNames = declared.map(({ name }) => name);
  const privateLabels = declared.map(({ owner, name }, index) => {
    const hidden = privateNames.lastIndexOf(name) > index;
    return `${JSON.stringify(hidden ? `${nameOf(owner)}.${name}` : name)}:`;
  });
  const supers = classes.slice(1).filter((name) => name !== 'Object');
  return {
    constructors,
    classes,
    name: JSON.stringify(classes[0]),
    supers: JSON.stringify(supers).slice(1, -1),
    ordinary:
      constructors.length > 0 && classes.at(-1) === 'Object' && !classes.some((name) => EXOTIC.test(name)),
    privateNames,
    privateLabels,
  };
}

/** @param {object} object Not a proxy. */
function shapeOf(object) {
  const prototype = Object.getPrototypeOf(object) ?? NO_PROTOTYPE;
  let shape = shapes.get(prototype);
  if (!shape) {
    shape = describe(prototype, object);
    shapes.set(prototype, shape);
  }
  return shape;
}

module.exports = { ownValue, shapeOf, unproxied };
