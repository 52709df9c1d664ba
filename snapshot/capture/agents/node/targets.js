// Decides which functions of a file a breakpoint on a function or a class rewrites. What the file does not
// show, such as a method that is inherited from another file, is left to `methods.js` at run time.
'use strict';

const path = require('node:path');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./definitions.js').Definition} Definition */
/** @typedef {import('./definitions.js').Definitions} Definitions */

const START_FOLDER = process.cwd() + path.sep;

/**
 * The parts of a breakpoint's name: `lib.bag.Bag.add` has the qualifier `lib.bag` and the owner `Bag`.
 * @param {Breakpoint} place
 */
function typedNames(place) {
  const parts = place.name.split(/[./]/).filter((part) => part && part !== 'prototype');
  const name = place.kind === 'class' ? '' : (parts.pop() ?? '');
  return { name, owner: parts.pop() ?? '', qualifier: parts };
}

/** @param {string} method */
function isPublic(method) {
  return !/^[_#]/.test(method);
}

/** @param {string} file */
function isDependency(file) {
  return file.split(path.sep).includes('node_modules');
}

/**
 * Whether the parts of a qualifier occur, in order, in a file's path or in the namespace of the definition.
 * The path starts at the package's name, or else at the folder in which the program started.
 * @param {string[]} qualifier
 * @param {string} file
 * @param {string} namespace
 */
function qualifies(qualifier, file, namespace = '') {
  const inPackage = file.split(`${path.sep}node_modules${path.sep}`).at(-1) ?? file;
  const relative = inPackage.startsWith(START_FOLDER) ? inPackage.slice(START_FOLDER.length) : inPackage;
  const parts = `${relative}.${namespace}`.split(/[./\\]/);
  let next = 0;
  return qualifier.every((part) => (next = parts.indexOf(part, next) + 1) > 0);
}

/**
 * @param {string} source
 * @param {string} word
 */
function mentions(source, word) {
  const escaped = word.replace(
    /[^\p{ID_Continue}#]/gu,
    (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`,
  );
  return source.includes(word) && new RegExp(`(?<![\\w$])${escaped}(?![\\w$])`, 'u').test(source);
}

/**
 * Whether a file is worth parsing for a breakpoint.
 * @param {Breakpoint} place
 * @param {string} file
 * @param {string} source
 */
function mayConcern(place, file, source) {
  const { owner, name } = typedNames(place);
  if (owner && mentions(source, owner)) return true;
  // Any of the user's classes may turn out to be a subclass, under a name that only the run shows.
  if (place.kind === 'class') return !isDependency(file) && mentions(source, 'extends');
  return (!owner || owner === path.parse(file).name) && mentions(source, name);
}

/**
 * A class and its ancestors, as far as the file shows them.
 * @param {string} name
 * @param {Map<string, string>} parents
 */
function lineage(name, parents) {
  const found = new Set([name]);
  for (const known of found) found.add(parents.get(known) || name);
  return [...found];
}

/**
 * A function as the constructor that it would be under `new`, if it can be one.
 * @param {Definition} definition
 * @returns {Definition}
 */
function asConstructor(definition) {
  const { node, name, role } = definition;
  const canConstruct = node.type !== 'ArrowFunctionExpression' && !node.async && !node.generator;
  const isFree = role === 'function' || role === 'static';
  return canConstruct && isFree
    ? { node, owner: name, name: 'constructor', role: 'constructor' }
    : definition;
}

/** What one breakpoint means in one file. */
class Target {
  #file;
  #defined;

  /**
   * @param {Breakpoint} place
   * @param {string} file
   * @param {Definitions} defined
   */
  constructor(place, file, defined) {
    const { owner, name, qualifier } = typedNames(place);
    this.place = place;
    this.owner = owner;
    this.name = name;
    /** Whether a class of the owner's name, in this file, is the one that was meant. */
    this.isHome = qualifies(qualifier, file, defined.namespaces.get(owner));
    this.#file = file;
    this.#defined = defined;
    /**
     * The functions to rewrite, each with whether the named class itself defines it. If not, only the
     * receiver shows whether a call counts.
     * @type {[Definition, boolean][]}
     */
    this.watched = (place.kind === 'class' ? this.#ofClass() : this.#ofName()).map((found) => [
      found,
      !found.owner || found.role === 'static'
        ? place.kind !== 'class'
        : this.isHome && (found.owner === owner || !owner),
    ]);
    this.isFound = this.watched.some(([, isOwn]) => isOwn);
  }

  /** If the breakpoint is a bare name that this dependency defines, the name under which it can be watched. */
  nameInDependency() {
    const isDefined = this.#defined.definitions.some(({ owner, name }) => !owner && name === this.name);
    return !this.owner && isDefined ? `${path.parse(this.#file).name}.${this.name}` : undefined;
  }

  #ofClass() {
    const { definitions, parents } = this.#defined;
    const ancestors = lineage(this.owner, parents);
    const mayBeHeir = (/** @type {string} */ name) => !isDependency(this.#file) && parents.has(name);
    return definitions.flatMap((plain) => {
      const isClassName = ancestors.includes(plain.name) || parents.has(plain.name);
      const found = isClassName ? asConstructor(plain) : plain;
      if (!isPublic(found.name) || !['method', 'field', 'constructor'].includes(found.role)) return [];
      const isKin = ancestors.includes(found.owner) || lineage(found.owner, parents).includes(this.owner);
      // A possible subclass's methods can be wrapped later, but not its constructor, and an arrow method
      // may be handed out as a listener before there is a chance.
      return isKin || (found.role !== 'method' && mayBeHeir(found.owner)) ? [found] : [];
    });
  }

  #ofName() {
    const { definitions, parents } = this.#defined;
    const { owner, name } = this;
    const named = definitions
      .map((found) => (name === 'constructor' && found.name === owner ? asConstructor(found) : found))
      .filter((found) => found.name === name);
    // A bare `insert` or `parse` means the user's function, not every one in the dependencies.
    if (!owner)
      return isDependency(this.#file) ? [] : named.filter((found) => !found.owner || found.role === 'field');
    if (!this.isHome) return [];
    const nearest = lineage(owner, parents).find((ancestor) =>
      named.some((found) => found.owner === ancestor),
    );
    const meant = nearest ?? (owner === path.parse(this.#file).name ? '' : undefined);
    return named.filter((found) => found.owner === meant);
  }
}

module.exports = { Target, isDependency, isPublic, mayConcern, typedNames };
