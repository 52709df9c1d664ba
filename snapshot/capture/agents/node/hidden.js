// Reads what JavaScript hides: `#private` fields, the target of a proxy, a lost constructor.
// The inspector is used inside the process, so it opens no port.
'use strict';

const v8 = require('node:v8');
const { parse } = require('./syntax.js');

const SLOT = Symbol.for('embee.inspected');
const NATIVES_FLAG = /^--allow[-_]natives[-_]syntax$/;
const sourceOf = Function.prototype.toString;

/** @type {import('node:inspector').Session | undefined} */
let session;

/**
 * @param {string} method
 * @param {object} parameters
 * @returns {any}
 */
function ask(method, parameters) {
  if (!session) {
    session = new (require('node:inspector').Session)();
    session.connect();
  }
  /** @type {[Error | null, unknown]} */
  let answer = [new Error(`the inspector did not answer ${method}`), undefined];
  // A session inside the process answers before `post` returns.
  session.post(method, parameters, (error, result) => {
    answer = [error, result];
  });
  if (answer[0]) throw answer[0];
  return answer[1];
}

/**
 * Shows an object to the inspector for the time of an action. This is the slow way.
 * @template T
 * @param {object} object
 * @param {(remote: (path: string) => any, exchange: unknown[]) => T} action Gets what evaluates a
 *   path from an array whose first item is the object, and that array.
 */
function exposing(object, action) {
  const exchange = [object];
  const objectGroup = 'embee';
  Object.defineProperty(globalThis, SLOT, { value: exchange, configurable: true });
  try {
    /** @param {string} path */
    const remote = (path) => {
      const expression = `globalThis[Symbol.for('${SLOT.description}')]${path}`;
      return ask('Runtime.evaluate', { expression, objectGroup }).result;
    };
    return action(remote, exchange);
  } finally {
    Reflect.deleteProperty(globalThis, SLOT);
    ask('Runtime.releaseObjectGroup', { objectGroup });
  }
}

/**
 * The hidden properties of one kind.
 * @param {object} object
 * @param {'privateProperties' | 'internalProperties'} kind
 * @returns {[string, unknown][]}
 */
function inspect(object, kind) {
  return exposing(object, (remote, exchange) => {
    const request = { objectId: remote('[0]').objectId, ownProperties: true };
    /** @type {{ name: string, value?: object }[]} */
    const found = ask('Runtime.getProperties', request)[kind] ?? [];
    const stored = found.filter((property) => property.value);
    ask('Runtime.callFunctionOn', {
      objectId: remote('').objectId,
      functionDeclaration: 'function (...values) { this.push(...values); }',
      arguments: stored.map((property) => property.value),
    });
    return stored.map((property, index) => [property.name, exchange[index + 1]]);
  });
}

/**
 * The name of the function that built an object, which V8 knows even if its prototype does not.
 * @param {object} object
 * @returns {string}
 */
function builderName(object) {
  return exposing(object, (remote) => remote('[0]').className);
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
 * The `#private` fields that a class declares for its instances.
 * @param {Function} constructor
 * @returns {string[]}
 */
function declaredPrivateNames(constructor) {
  const source = sourceOf.call(constructor);
  if (!source.startsWith('class') || !source.includes('#')) return [];
  /** @type {import('./syntax.js').Syntax[]} */
  const members = parse(`(${source})`).body[0].expression.expression.body.body;
  return members
    .filter((member) => member.type === 'PropertyDefinition' && !member.static)
    .filter((member) => member.key.type === 'PrivateIdentifier')
    .map((member) => `#${member.key.name}`);
}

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
  const found = inspect(object, 'privateProperties');
  return names.map((name) => {
    const index = found.findIndex(([other]) => other === name);
    return index < 0 ? undefined : found.splice(index, 1)[0]?.[1];
  });
}

/** @type {WeakMap<object, unknown>} */
const targets = new WeakMap();

/**
 * The object behind a proxy, whose traps are the program's code; null if it was revoked.
 * @param {object} proxy
 */
function proxyTarget(proxy) {
  if (!targets.has(proxy)) {
    targets.set(proxy, new Map(inspect(proxy, 'internalProperties')).get('[[Target]]') ?? null);
  }
  return targets.get(proxy);
}

module.exports = { builderName, declaredPrivateNames, privateValues, proxyTarget };
