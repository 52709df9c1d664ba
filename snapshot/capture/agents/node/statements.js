// Finds the statement that a line breakpoint watches, and the variables that it can see.
'use strict';

const path = require('node:path');
const { boundNames, isFunction, isStatementList, traverse } = require('./syntax.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

const STATEMENT = /^(?!Block|Empty)\w+Statement$|^VariableDeclaration$|^Export(?:Named|Default)Declaration$/;
/** Variables that a compiler has added, which would bring whole modules into a dump. */
const GENERATED = /^__(?:vi_|vite_|[a-z]+[A-Z])|^import_/;

/**
 * Whether a breakpoint's file name means a file.
 * @param {string} typed
 * @param {string} file
 */
function namesFile(typed, file) {
  return file === path.resolve(typed) || file.endsWith(path.sep + path.normalize(typed));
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
 * @param {(offset: number) => boolean} isOnLine
 */
function statementAt(program, isOnLine) {
  /** @type {{ node: Syntax, ancestors: Syntax[] } | undefined} */
  let found;
  traverse(program, (node, ancestors) => {
    if (found) return false;
    const parent = ancestors.at(-1);
    const isLoopHead = parent?.init === node || parent?.left === node;
    if (STATEMENT.test(node.type) && !node.directive && !isLoopHead && isOnLine(node.start)) {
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
  const variables = [...new Set([...params, ...scopes.flatMap(declaredIn)])].filter(
    (name) => !GENERATED.test(name),
  );
  const isListed = isStatementList(ancestors.at(-1));
  return { node, isListed, params, variables, inFunction: start > 0 };
}

module.exports = { namesFile, statementAt };
