// Finds the places at which a file defines a named class, or may give it methods. The watcher is shown the
// class there, so that it knows the instances, and can wrap what the rewriter could not reach.
'use strict';

const { dottedName, lastPart } = require('./definitions.js');
const { isFunction, isStatementList, traverse } = require('./syntax.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

const VALUES = new Set(['FunctionExpression', 'ObjectExpression', 'CallExpression']);
const SETUP = /^(?:Expression|For(?:In|Of)?)Statement$|^VariableDeclaration$/;

/**
 * Whether an expression may make a class, as `Base.extend({})` does, and does not merely import one.
 * @param {Syntax | null | undefined} node
 * @returns {boolean}
 */
function mayMakeClass(node) {
  if (node?.type === 'ParenthesizedExpression') return mayMakeClass(node.items[0]);
  if (node?.type === 'AssignmentExpression') return mayMakeClass(node.right);
  return VALUES.has(node?.type ?? '') && !/require|import/i.test(dottedName(node?.callee));
}

/**
 * The expression by which a statement defines the class or works on it, as in `List = function () {}`,
 * `Object.assign(List.prototype, more)` and `inherits(List, Base)`.
 * @param {Syntax} statement
 * @param {string} name
 */
function classIn(statement, name) {
  let found = '';
  traverse(statement, (node, ancestors) => {
    // A named function is not run by the statement that holds it, but a callback may be.
    if (
      found ||
      node.type === 'ClassExpression' ||
      (isFunction(node) && ancestors.at(-1)?.type !== 'CallExpression')
    )
      return false;
    const candidates = [
      mayMakeClass(node.init ?? node.right) && (node.id ?? node.left),
      node.property?.name === 'prototype' && node.object,
      ...(ancestors.at(-1) === statement ? (node.arguments ?? []) : []),
    ];
    found =
      candidates
        .map((at) => dottedName(at || null))
        .find((dotted) => lastPart(dotted) === name && dotted[0] !== '.') ?? '';
    return true;
  });
  return found;
}

/**
 * @param {import('./insertions.js').Edits} edits
 * @param {import('./targets.js').Target} target
 * @param {Syntax} node
 * @param {Syntax | undefined} parent
 * @param {string} source
 */
function announceAround(edits, { place, owner, isHome }, node, parent, source) {
  if (!isStatementList(parent) || node.directive) return;
  /** @type {Syntax[]} */
  const siblings = parent?.body ?? parent?.consequent;
  // A function declaration can be used from the start of its block.
  if (isHome && node === siblings.find(({ directive }) => !directive)) {
    const declared = siblings.map((sibling) => sibling.declaration ?? sibling);
    if (declared.some(({ type, id }) => type === 'FunctionDeclaration' && id?.name === owner)) {
      edits.announce(node, 'before', place.number, owner, owner);
    }
  }
  if (!SETUP.test((node.declaration ?? node).type) || !source.slice(node.start, node.end).includes(owner))
    return;
  const expression = classIn(node, owner);
  if (expression) edits.announce(node, 'after', place.number, owner, isHome ? expression : 'null');
}

module.exports = { announceAround };
