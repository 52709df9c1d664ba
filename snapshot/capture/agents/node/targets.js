// Decides which functions and statements of a file a breakpoint watches.
'use strict';

const path = require('node:path');
const { boundNames, isFunction, traverse } = require('./syntax.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./definitions.js').Definition} Definition */
/** @typedef {import('./syntax.js').Syntax} Syntax */

const STATEMENT = /^(?!Block|Empty)\w+Statement$|^VariableDeclaration$|^Export(?:Named|Default)Declaration$/;

/** @param {Breakpoint} place */
function typedNames(place) {
  const parts = place.name.split('.').filter((part) => part !== 'prototype');
  const [name = '', owner = ''] = place.kind === 'class' ? ['', parts.at(-1)] : parts.reverse();
  return { owner, name };
}

/** @param {string} method */
function isPublic(method) {
  return !/^[_#]/.test(method);
}

/**
 * Whether a file is worth parsing for a breakpoint.
 * @param {Breakpoint} place
 * @param {string} file
 * @param {string} source
 */
function mayConcern(place, file, source) {
  if (place.kind === 'line') {
    return file === path.resolve(place.file) || file.endsWith(path.sep + path.normalize(place.file));
  }
  const { owner, name } = typedNames(place);
  const hasName = name === 'constructor' || source.includes(name);
  return hasName && (source.includes(owner) || owner === path.parse(file).name);
}

/**
 * A class and its ancestors, as far as the file shows them.
 * @param {string} name
 * @param {Map<string, string>} parents
 */
function lineage(name, parents) {
  const found = new Set([name]);
  for (const known of found) found.add(parents.get(known) ?? name);
  return [...found];
}

/**
 * The definitions that a breakpoint watches. An inherited one counts only for receivers of the
 * class that was named, which is then given beside it.
 * @param {Breakpoint} place
 * @param {string} file
 * @param {{ definitions: Definition[], parents: Map<string, string> }} defined
 * @returns {[Definition, string][]}
 */
function watchedDefinitions(place, file, { definitions, parents }) {
  const { owner, name } = typedNames(place);
  const ancestors = lineage(owner, parents);
  /** @type {(found: Definition) => [Definition, string]} */
  const withReceiver = (found) => [found, ancestors.indexOf(found.owner) > 0 ? owner : ''];
  if (place.kind === 'class') {
    return definitions
      .filter((found) => (found.role === 'method' || found.role === 'constructor') && isPublic(found.name))
      .filter((found) => ancestors.includes(found.owner) || lineage(found.owner, parents).includes(owner))
      .map(withReceiver);
  }
  const named = definitions.filter((found) => found.name === name);
  const nearest = ancestors.find((ancestor) => named.some((found) => found.owner === ancestor));
  // A bare `insert` or `parse` means the user's function, not every one in the dependencies.
  if (!owner && file.split(path.sep).includes('node_modules')) return [];
  const meant = nearest ?? (owner === path.parse(file).name ? '' : undefined);
  return named.filter((found) => found.owner === meant).map(withReceiver);
}

/**
 * The variables that a scope declares directly.
 * @param {Syntax} scope
 * @returns {string[]}
 */
function declaredIn(scope) {
  if (scope.type === 'CatchClause') return boundNames(scope.param);
  const cases = scope.type === 'SwitchStatement' ? scope.cases : [];
  const members = [
    scope.body,
    scope.init,
    scope.left,
    ...cases.map((/** @type {Syntax} */ of) => of.consequent),
  ];
  return members
    .flat()
    .map((member) => member?.declaration ?? member)
    .flatMap((member) => (member?.type === 'VariableDeclaration' ? member.declarations : []))
    .filter(({ init }) => init?.type !== 'CallExpression' || init.callee.name !== 'require')
    .flatMap(({ id }) => boundNames(id));
}

/**
 * The first statement that starts on a line, with the variables of its function that it can see.
 * @param {Syntax} program
 * @param {number} line
 */
function statementAt(program, line) {
  /** @type {{ node: Syntax, ancestors: Syntax[] } | undefined} */
  let found;
  traverse(program, (node, ancestors) => {
    if (found || node.loc.start.line > line || node.loc.end.line < line) return false;
    const parent = ancestors.at(-1);
    const isLoopHead = parent?.init === node || parent?.left === node;
    if (STATEMENT.test(node.type) && node.loc.start.line === line && !node.directive && !isLoopHead) {
      found = { node, ancestors: [...ancestors] };
    }
    return true;
  });
  if (!found) return undefined;
  const { ancestors } = found;
  let { node } = found;
  // A label must stay next to its loop, and `export` next to its declaration.
  while (/^Labeled|^Export/.test(ancestors.at(-1)?.type ?? '')) node = ancestors.pop() ?? node;
  const start = Math.max(ancestors.findLastIndex(isFunction), 0);
  const scopes = ancestors.slice(start);
  const params = (scopes[0]?.params ?? []).flatMap(boundNames);
  const variables = [...new Set([...params, ...scopes.flatMap(declaredIn)])];
  const isListed = /^(?:Program|BlockStatement|StaticBlock|SwitchCase)$/.test(ancestors.at(-1)?.type ?? '');
  return { node, isListed, params, variables, inFunction: start > 0 };
}

module.exports = { isPublic, mayConcern, statementAt, watchedDefinitions };
