// Sees through proxies without running their traps, which are the program's code.
'use strict';

const { isProxy } = require('node:util').types;
const { hiddenProperties } = require('./hidden.js');
const { UNKNOWN, isObject, ownValue } = require('./values.js');

const IMMER_STATE = Symbol.for('immer-state');
/** Where the draft of a `Map` or a `Set` has `copy_` among the keys of its state. */
const IMMER_COLLECTION_COPY = 5;

/**
 * @typedef {object} Inside
 * @property {object | null} target Null if the proxy was revoked.
 * @property {boolean} [supplies] Whether a trap may supply properties that the target does not have.
 * @property {boolean} [lists] Whether a trap says which properties there are.
 * @property {object} [draft] Immer's state, if the proxy is a draft.
 */

/** @type {WeakMap<object, Inside>} */
const insides = new WeakMap();

/**
 * @param {object | null} handler
 * @param {string} trap
 */
function hasTrap(handler, trap) {
  for (let at = handler; at; at = Object.getPrototypeOf(at))
    if (isProxy(at) || Object.hasOwn(at, trap)) return true;
  return false;
}

/**
 * What an Immer draft holds now: its `copy_` once it has been changed, and else its `base_`. Production builds
 * shorten these names but keep their order, so they are found beside the key that leads back to the draft.
 * @param {object} draft
 * @param {unknown} state
 * @returns {object | undefined} Nothing if this is not a draft's state.
 */
function draftContent(draft, state) {
  if (!isObject(state) || isProxy(state)) return undefined;
  const values = Object.keys(state).map((key) => ownValue(state, key));
  const position = values.indexOf(draft);
  if (typeof values[0] !== 'number' || position <= IMMER_COLLECTION_COPY) return undefined;
  const named = Object.hasOwn(state, 'copy_');
  const copy = named
    ? ownValue(state, 'copy_')
    : values[isProxy(draft) ? position + 1 : IMMER_COLLECTION_COPY];
  return copy ?? (named ? ownValue(state, 'base_') : values[position - 1]);
}

/**
 * @param {object} proxy
 * @returns {Inside}
 */
function open(proxy) {
  const { '[[Target]]': target, '[[Handler]]': handler } = Object.fromEntries(
    hiddenProperties(proxy, 'internalProperties'),
  );
  if (!target) return { target: null };
  // The target of an array's draft is `[state]`.
  const state = !isProxy(target) && Array.isArray(target) ? ownValue(target, 0) : target;
  if (draftContent(proxy, state)) return { target, draft: state };
  // Vue's reactive objects have traps only to record what is read and written.
  if (!isProxy(handler) && Object.hasOwn(handler, '_isReadonly')) return { target };
  return { target, supplies: hasTrap(handler, 'get'), lists: hasTrap(handler, 'ownKeys') };
}

/** @param {object} proxy */
function insideOf(proxy) {
  if (!insides.has(proxy)) insides.set(proxy, open(proxy));
  return /** @type {Inside} */ (insides.get(proxy));
}

/**
 * What a proxy stands for, which may be another proxy.
 * @param {object} proxy
 * @returns {unknown}
 */
function behind(proxy) {
  const { target, draft, lists } = insideOf(proxy);
  if (draft) return draftContent(proxy, draft);
  // A proxy that lists its own keys over an empty target keeps its content somewhere else.
  const isEmptyShell = lists && target && !isProxy(target) && Reflect.ownKeys(target).length === 0;
  return !target || isEmptyShell ? UNKNOWN : target;
}

/**
 * The value behind any number of proxies.
 * @param {unknown} value
 * @returns {any}
 */
function unproxied(value) {
  while (isProxy(value)) value = behind(/** @type {object} */ (value));
  return value === UNKNOWN ? undefined : value;
}

/**
 * Whether a trap of a proxy, or of one behind it, may supply a property that is not stored.
 * @param {unknown} value
 */
function maySupply(value) {
  for (let at = /** @type {any} */ (value); isProxy(at); at = behind(at))
    if (insideOf(at).supplies) return true;
  return false;
}

/**
 * What the Immer draft of a `Map` or a `Set` holds. These are no proxies, but empty instances of a subclass.
 * @param {object} collection
 */
function collectionDraft(collection) {
  return draftContent(collection, ownValue(collection, IMMER_STATE));
}

/**
 * A proxy that intercepts only the calls of a function, and is known without asking the inspector.
 * @param {Function} target
 * @param {(target: Function, receiver: unknown, args: unknown[]) => unknown} apply
 */
function intercept(target, apply) {
  const proxy = new Proxy(target, { apply });
  insides.set(proxy, { target });
  return proxy;
}

module.exports = { behind, collectionDraft, intercept, maySupply, unproxied };
