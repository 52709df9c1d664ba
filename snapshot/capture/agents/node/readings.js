// Objects that stand for an instant, a number or a text. Each is read from its stored state or through
// the runtime's own methods, so none of the program's code runs.
'use strict';

const { URL } = require('node:url');
const { isDate, isProxy, isRegExp } = require('node:util').types;
const { isNative, isObject, ownValue, primitiveText } = require('./values.js');

/**
 * Gives the member of a dump value that holds an object's reading, such as `"number":1.5`; or nothing.
 * @typedef {(object: any) => string | undefined} Reader
 */

const UNKNOWN_NUMBER = '"number":{"unknown":true}';
/** Beyond this, a decimal has more digits than a dump may hold. */
const LARGEST_EXPONENT = 5000;
const NANOSECONDS = {
  days: 86_400_000_000_000n,
  hours: 3_600_000_000_000n,
  minutes: 60_000_000_000n,
  seconds: 1_000_000_000n,
  milliseconds: 1_000_000n,
  microseconds: 1000n,
  nanoseconds: 1n,
};

const { getTime, toISOString } = Date.prototype;
const RealDate = Date;
const { Temporal } = /** @type {any} */ (globalThis);

/**
 * Runs a getter of the runtime, whatever a subclass has put over it.
 * @param {Function} owner
 * @param {string} name
 * @param {object} object
 */
function get(owner, name, object) {
  return Reflect.get(owner.prototype, name, object);
}

/** @param {string} value */
function text(value) {
  return `"text":${JSON.stringify(value)}`;
}

/** @param {string} iso A year with a sign lies outside the range of an `Instant`. */
function instant(iso) {
  return /^\d/.test(iso) ? `"instant":"${iso}"` : undefined;
}

/** @param {unknown} date */
function dateInstant(date) {
  return isDate(date) && !Number.isNaN(getTime.call(date)) ? instant(toISOString.call(date)) : undefined;
}

/**
 * decimal.js, bignumber.js and big.js all store a sign `s`, the exponent `e` of the first digit, and the
 * digits in groups of a fixed width. With a width of 7, 12345.67 has `e` 4 and the groups 12345 and 6700000.
 * @param {string} field
 * @param {number} width
 * @returns {Reader}
 */
function decimalReader(field, width) {
  return (object) => {
    const [sign, exponent, groups] = ['s', 'e', field].map((key) => ownValue(object, key));
    if (groups === null) return `"number":${primitiveText(typeof sign === 'number' ? sign * Infinity : NaN)}`;
    if (isProxy(groups) || !Array.isArray(groups) || !Number.isInteger(exponent)) return UNKNOWN_NUMBER;
    if (Math.abs(exponent) > LARGEST_EXPONENT || !groups.every(Number.isSafeInteger)) return UNKNOWN_NUMBER;
    const padded = groups.map((group, index) => String(group).padStart(index > 0 ? width : 0, '0'));
    const digits = padded.join('').replace(/0+$/, '');
    return `"number":${digits ? `${sign < 0 ? '-' : ''}${digits}e${exponent + 1 - digits.length}` : 0}`;
  };
}

/** @type {Reader} */
function durationSeconds(duration) {
  /** @param {string} unit */
  const part = (unit) => get(Temporal.Duration, unit, duration);
  // Temporal itself gives these units no length without a date to start from.
  if (['years', 'months', 'weeks'].some(part)) return UNKNOWN_NUMBER;
  const total = Object.entries(NANOSECONDS).reduce(
    (sum, [unit, size]) => sum + BigInt(part(unit)) * size,
    0n,
  );
  return `"number":${total}e-9`;
}

/**
 * @param {string} name One of Temporal's classes.
 * @returns {Reader | undefined}
 */
function temporalReader(name) {
  // A polyfill is the program's code.
  if (!isNative(Temporal?.[name])) return undefined;
  const { toString, toInstant } = Temporal[name].prototype;
  switch (name) {
    case 'Duration':
      return durationSeconds;
    case 'ZonedDateTime':
      return (time) => instant(Temporal.Instant.prototype.toString.call(toInstant.call(time)));
    case 'Instant':
    case 'PlainDateTime':
    case 'PlainDate':
      return (time) => instant(toString.call(time, { calendarName: 'never' }));
    default:
      return (time) => text(toString.call(time));
  }
}

/**
 * @param {object} sample
 * @param {(key: PropertyKey) => any} inherited
 * @returns {Reader | undefined}
 */
function chooseReader(sample, inherited) {
  if (isDate(sample)) return dateInstant;
  if (isRegExp(sample))
    return (pattern) => text(`/${get(RegExp, 'source', pattern)}/${get(RegExp, 'flags', pattern)}`);
  const tag = inherited(Symbol.toStringTag);
  if (tag === 'URL') return (url) => text(get(URL, 'href', url));
  if (typeof tag === 'string' && tag.startsWith('Temporal.'))
    return temporalReader(tag.slice('Temporal.'.length));
  if (tag === 'Decimal' && Object.hasOwn(sample, 'd')) return decimalReader('d', 7);
  if (inherited('_isBigNumber') === true && Object.hasOwn(sample, 'c')) return decimalReader('c', 14);
  const maker = ownValue(sample, 'constructor');
  const isBig =
    isObject(maker) && !isProxy(maker) && ['DP', 'RM', 'NE', 'PE'].every((key) => Object.hasOwn(maker, key));
  if (isBig && Object.hasOwn(sample, 'c')) return decimalReader('c', 1);
  if (ownValue(sample, '_isAMomentObject') === true) return momentInstant;
  if (ownValue(sample, '$isDayjsObject') === true) return dayjsInstant;
  if (ownValue(sample, 'isLuxonDateTime') === true) {
    return (time) =>
      ownValue(time, 'invalid') ? undefined : dateInstant(new RealDate(ownValue(time, 'ts')));
  }
  return undefined;
}

/** @type {Reader} */
function momentInstant(moment) {
  const date = ownValue(moment, '_d');
  // With a fixed offset, Moment moves its date by that many minutes.
  const shift = (ownValue(moment, '_offset') || 0) * 60_000;
  return dateInstant(new RealDate(getTime.call(date) - shift));
}

/** @type {Reader} */
function dayjsInstant(day) {
  // With an offset, Day.js moves its date by an amount that depends on its plug-ins.
  return ownValue(day, '$offset') === undefined ? dateInstant(ownValue(day, '$d')) : undefined;
}

/**
 * The reader for the instances of a class, if they are values.
 * @param {object} sample One instance.
 * @param {object[]} prototypes Its chain of prototypes.
 * @returns {Reader | undefined}
 */
function readerFor(sample, prototypes) {
  // All plain objects share a prototype, so one of them says nothing about the others.
  if (prototypes.length < 2) return undefined;
  const read = chooseReader(sample, (key) => prototypes.map((at) => ownValue(at, key)).find(Boolean));
  if (!read) return undefined;
  return (object) => {
    try {
      return read(object);
    } catch {
      // The object has the prototype of such a class, but not its state.
      return undefined;
    }
  };
}

module.exports = { readerFor };
