// Questions about the trees that `parser.js` makes.
'use strict';

const { parse } = require('./parser.js');

/**
 * A syntax node, with its offsets in the source.
 * @typedef {{ type: string, start: number, end: number, [member: string]: any }} Syntax
 */

const FUNCTIONS = new Set(['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression']);
const STATEMENT_LISTS = new Set(['Program', 'BlockStatement', 'StaticBlock', 'SwitchCase']);
const RESERVED_ROOTS = ['this', 'result', 'exception'];
const sourceOf = Function.prototype.toString;

/**
 * Calls `visit` on each node, parents first, with its ancestors from the outermost inwards.
 * Where `visit` returns false, the node's children are passed over.
 * @param {Syntax} root
 * @param {(node: Syntax, ancestors: Syntax[]) => boolean | void} visit
 */
function traverse(root, visit) {
  /** @type {Syntax[]} */
  const ancestors = [];
  /** @type {[Syntax, number][]} */
  const pending = [[root, 0]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [node, depth] = next;
    ancestors.length = depth;
    if (visit(node, ancestors) === false) continue;
    ancestors.push(node);
    for (const member of Object.values(node).reverse()) {
      if (member?.type) pending.push([member, depth + 1]);
      else if (Array.isArray(member)) {
        for (let index = member.length - 1; index >= 0; index--) pending.push([member[index], depth + 1]);
      }
    }
  }
}

/** @param {Syntax} node */
function isFunction(node) {
  return FUNCTIONS.has(node.type);
}

/** @param {Syntax} node */
function isClass(node) {
  return node.type === 'ClassDeclaration' || node.type === 'ClassExpression';
}

/**
 * Whether more statements can be put beside those that a node holds.
 * @param {Syntax | undefined} node
 */
function isStatementList(node) {
  return STATEMENT_LISTS.has(node?.type ?? '');
}

/**
 * The variables that a parameter or a declaration's left side binds.
 * @param {Syntax | null} pattern
 * @returns {string[]}
 */
function boundNames(pattern) {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'AssignmentExpression':
      return boundNames(pattern.left);
    case 'SpreadElement':
      return boundNames(pattern.argument);
    case 'Property':
      return boundNames(pattern.value);
    case 'ArrayExpression':
      return pattern.elements.flatMap(boundNames);
    case 'ObjectExpression':
      return pattern.properties.flatMap(boundNames);
    default:
      return [];
  }
}

/**
 * The name of the root that holds a variable.
 * @param {string} variable
 */
function rootName(variable) {
  return RESERVED_ROOTS.includes(variable) ? `${variable}_` : variable;
}

/**
 * A function's parameters: the root of each, and its variable unless it is destructured.
 * @param {Syntax} node
 * @returns {{ root: string, variable: string | undefined, pattern: Syntax }[]}
 */
function parametersOf(node) {
  return node.params.map((/** @type {Syntax} */ pattern, /** @type {number} */ index) => {
    const variable = (pattern.left ?? pattern.argument ?? pattern).name;
    return { root: variable ? rootName(variable) : `arg${index}`, variable, pattern };
  });
}

/**
 * The tree of a function or a class that is already running; nothing for a native or a bound one.
 * @param {Function} callable
 * @returns {Syntax | undefined}
 */
function syntaxOf(callable) {
  const source = sourceOf.call(callable);
  // A method's text, such as `add(x) {}`, is an expression only inside an object.
  for (const text of [`(${source})`, `({${source}})`]) {
    try {
      const [node] = parse(text).body[0].expression.items;
      const found = node.properties?.[0].value ?? node;
      if (isFunction(found) || isClass(found)) return found;
    } catch {
      continue;
    }
  }
  return undefined;
}

module.exports = {
  boundNames,
  isClass,
  isFunction,
  isStatementList,
  parametersOf,
  rootName,
  syntaxOf,
  traverse,
};
