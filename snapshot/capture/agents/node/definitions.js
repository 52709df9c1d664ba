// Finds the functions that a file defines, under the names by which a programmer knows them.
'use strict';

const { isFunction, traverse } = require('./syntax.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

/**
 * @typedef {object} Definition
 * @property {Syntax} node
 * @property {string} owner The class or object, or nothing for a plain function.
 * @property {string} name
 * @property {'function' | 'method' | 'constructor' | 'static' | 'getter'} role
 */

const EXPORTS = /^(?:module\.)?exports(?:\.|$)/;

/** @param {Syntax} member */
function keyName({ key, computed }) {
  if (key.type === 'Literal') return String(key.value);
  if (computed) return '';
  return key.type === 'PrivateIdentifier' ? `#${key.name}` : key.name;
}

/**
 * `a.b.c` for an expression of that form, or else nothing.
 * @param {Syntax | null | undefined} node
 * @returns {string}
 */
function dottedName(node) {
  if (node?.type === 'Identifier') return node.name;
  if (node?.type !== 'MemberExpression' || node.computed) return '';
  return `${dottedName(node.object)}.${node.property.name}`;
}

/** @param {string} dotted */
function lastPart(dotted) {
  return dotted.slice(dotted.lastIndexOf('.') + 1);
}

/**
 * The name that an expression is given by what holds it.
 * @param {Syntax | undefined} holder
 */
function assignedName(holder) {
  switch (holder?.type) {
    case 'VariableDeclarator':
      return dottedName(holder.id);
    case 'AssignmentExpression':
      return dottedName(holder.left).replace(EXPORTS, '');
    case 'Property':
      return keyName(holder);
    case 'CallExpression':
      return dottedName(holder.callee) === 'Object.assign' ? dottedName(holder.arguments[0]) : '';
    default:
      return '';
  }
}

/** @param {string} dotted */
function ownerName(dotted) {
  return lastPart(dotted.replace(/\.prototype$/, ''));
}

/**
 * @param {Syntax} node
 * @param {Syntax | undefined} holder
 */
function className(node, holder) {
  // Bundlers write `var List = class _List {}`.
  const assigned = lastPart(assignedName(holder));
  return node.id && node.id.name !== `_${assigned}` ? node.id.name : assigned;
}

/**
 * @param {Syntax} node A function.
 * @param {Syntax[]} outer Its ancestors, from the innermost outwards.
 * @returns {Omit<Definition, 'node'>}
 */
function identify(node, [parent, grandparent, third, fourth]) {
  if (parent?.value === node && third && /^(?:Method|Property)Definition$/.test(parent.type)) {
    const accessor = parent.kind === 'get' ? 'getter' : 'method';
    const role = parent.static ? 'static' : parent.kind === 'constructor' ? 'constructor' : accessor;
    return { owner: className(third, fourth), name: keyName(parent), role };
  }
  if (parent?.type === 'Property' && grandparent?.type === 'ObjectExpression') {
    const owner = ownerName(assignedName(third));
    return {
      owner,
      name: keyName(parent),
      role: parent.kind === 'get' ? 'getter' : owner ? 'method' : 'function',
    };
  }
  const assigned = parent?.type === 'CallExpression' ? '' : assignedName(parent);
  const name = lastPart(assigned) || (node.id?.name ?? '');
  const path = assigned.slice(0, Math.max(assigned.lastIndexOf('.'), 0));
  if (!path) return { owner: '', name, role: 'function' };
  return { owner: ownerName(path), name, role: path.endsWith('.prototype') ? 'method' : 'static' };
}

/**
 * A file's named functions, and the class that each of its classes extends.
 * @param {Syntax} program
 */
function definitionsIn(program) {
  /** @type {Definition[]} */
  const definitions = [];
  /** @type {Map<string, string>} */
  const parents = new Map();
  traverse(program, (node, ancestors) => {
    if (!isFunction(node) && !node.superClass) return;
    const outer = ancestors.filter(({ type }) => type !== 'ParenthesizedExpression').reverse();
    if (node.superClass) parents.set(className(node, outer[0]), lastPart(dottedName(node.superClass)));
    else definitions.push({ node, ...identify(node, outer) });
  });
  // Before `class`, a constructor was a plain function whose prototype has methods.
  const owners = new Set(definitions.filter(({ role }) => role === 'method').map(({ owner }) => owner));
  for (const definition of definitions) {
    if (definition.role === 'function' && /^[A-Z]/.test(definition.name) && owners.has(definition.name)) {
      Object.assign(definition, { owner: definition.name, name: 'constructor', role: 'constructor' });
    }
  }
  return { definitions: definitions.filter(({ name }) => name), parents };
}

module.exports = { definitionsIn };
