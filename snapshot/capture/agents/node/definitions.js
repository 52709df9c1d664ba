// Finds the functions and classes that a file defines, under the names by which a programmer knows them.
'use strict';

const { isClass, isFunction, traverse } = require('./syntax.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

/**
 * @typedef {object} Definition
 * @property {Syntax} node A function; for a constructor that is not written out, the class.
 * @property {string} owner The class or object, or nothing for a plain function.
 * @property {string} name
 * @property {'function' | 'method' | 'field' | 'constructor' | 'static' | 'getter'} role A `field` is a
 *   function that each instance holds for itself, such as an arrow method.
 */

/**
 * @typedef {object} Definitions
 * @property {Definition[]} definitions
 * @property {{ node: Syntax, name: string }[]} classes
 * @property {Map<string, string>} parents What each class extends; empty if that is no plain name.
 * @property {Map<string, string>} namespaces For `shop.Cart = class {}`, `Cart` has `shop`.
 */

const EXPORTS = /^(?:module\.)?exports(?:\.|$)/;

/** @param {Syntax} member */
function keyName({ key, computed }) {
  if (key.type === 'Literal') return key.value ?? '';
  return computed ? '' : key.name;
}

/**
 * `a.b.c` for an expression of that form, or else nothing.
 * @param {Syntax | null | undefined} node
 * @returns {string}
 */
function dottedName(node) {
  const parts = [];
  for (; node?.type === 'MemberExpression' && !node.computed; node = node.object)
    parts.unshift(node.property.name);
  if (node?.type === 'ThisExpression') return ['this', ...parts].join('.');
  return parts.length > 0 || node?.type === 'Identifier' ? [node?.name ?? '', ...parts].join('.') : '';
}

/** @param {string} dotted */
function lastPart(dotted) {
  return dotted.slice(dotted.lastIndexOf('.') + 1);
}

/** @param {string} dotted */
function allButLast(dotted) {
  return dotted.slice(0, Math.max(dotted.lastIndexOf('.'), 0));
}

/**
 * Whether a node only passes on what it holds. tsx and esbuild write `__name(() => {}, "clear")`.
 * @param {Syntax} node
 */
function isTransparent(node) {
  return node.type === 'ParenthesizedExpression' || node.callee?.name === '__name';
}

/**
 * The name that an expression is given by what holds it.
 * @param {Syntax[]} outer Its ancestors, from the innermost outwards.
 * @returns {string}
 */
function assignedName([holder, ...further]) {
  switch (holder?.type) {
    case 'VariableDeclarator':
      return dottedName(holder.id);
    case 'AssignmentExpression':
      // In `var List = module.exports = function () {}`, only the outer name says anything.
      return dottedName(holder.left).replace(EXPORTS, '') || assignedName(further);
    case 'Property':
      return keyName(holder);
    case 'CallExpression': {
      const [callee, target] = [holder.callee, holder.arguments[0]].map(dottedName);
      if (callee === 'Object.assign') return target;
      // Compilers turn a class's field into `__publicField(this, "clear", () => {})`.
      return /(?:_publicField|_defineProperty)$/.test(callee)
        ? `${target}.${holder.arguments[1]?.value}`
        : '';
    }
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
 * @param {Syntax[]} outer
 */
function className(node, outer) {
  // Bundlers write `var List = class _List {}`.
  const assigned = lastPart(assignedName(outer));
  return node.id && node.id.name !== `_${assigned}` ? node.id.name : assigned;
}

/**
 * @param {Syntax} node A function.
 * @param {Syntax[]} outer Its ancestors, from the innermost outwards.
 * @param {string} thisClass The class of what `this` means around the function.
 * @returns {Omit<Definition, 'node'>}
 */
function identify(node, outer, thisClass) {
  const [parent, grandparent, third] = outer;
  if (/^(?:Method|Property)Definition$/.test(parent.type)) {
    const roles = /** @type {const} */ ({
      constructor: 'constructor',
      get: 'getter',
      set: 'method',
      method: 'method',
    });
    const role =
      parent.type === 'PropertyDefinition' ? 'field' : roles[/** @type {keyof roles} */ (parent.kind)];
    return {
      owner: className(third, outer.slice(3)),
      name: keyName(parent),
      role: parent.static ? 'static' : role,
    };
  }
  if (parent.type === 'Property' && grandparent.type === 'ObjectExpression') {
    const holder = assignedName(outer.slice(2));
    const owner = holder === 'this' ? thisClass : ownerName(holder);
    return {
      owner,
      name: keyName(parent),
      role: parent.kind === 'get' ? 'getter' : owner ? 'method' : 'function',
    };
  }
  const assigned = dottedName(parent.callee) === 'Object.assign' ? '' : assignedName(outer);
  const name = lastPart(assigned) || (node.id?.name ?? '');
  const path = allButLast(assigned);
  if (path === 'this' && thisClass) return { owner: thisClass, name, role: 'field' };
  if (!path || path === 'this') return { owner: '', name, role: 'function' };
  return { owner: ownerName(path), name, role: path.endsWith('.prototype') ? 'method' : 'static' };
}

/**
 * The class whose instance `this` is inside a function. Before `class`, any function could be a constructor.
 * @param {Definition | undefined} definition
 */
function classOfThis(definition) {
  if (!definition) return '';
  const mayConstruct =
    definition.role === 'function' || (definition.role === 'static' && /^[A-Z]/.test(definition.name));
  return mayConstruct ? definition.name : definition.role === 'static' ? '' : definition.owner;
}

/**
 * The subclass and the parent that a call shows, as classes were written before `class`: `inherits(Square, Shape)`,
 * or `Shape.call(this)` inside `Square`.
 * @param {Syntax} call
 * @param {Definition | undefined} around
 * @returns {[string, Syntax] | []}
 */
function inheritanceIn({ callee, arguments: [first, second] }, around) {
  const name = lastPart(dottedName(callee));
  if (second && /^_*(?:inherits(?:Loose)?|extends)$/.test(name)) return [lastPart(dottedName(first)), second];
  const passesThis = first?.type === 'ThisExpression' && (name === 'call' || name === 'apply');
  return passesThis && around?.role === 'function' && /^[A-Z]/.test(lastPart(dottedName(callee.object)))
    ? [around.name, callee.object]
    : [];
}

/**
 * Babel and TypeScript pass the parent to a function: `(function (_super) { __extends(Square, _super); })(Shape)`.
 * @param {Syntax | undefined} parent
 * @param {Syntax[]} ancestors
 */
function parentName(parent, ancestors) {
  const outer = ancestors.filter((at) => !isTransparent(at));
  const index = outer.findLastIndex(isFunction);
  const passed =
    parent?.name && outer[index]?.params[0]?.name === parent.name && outer[index - 1].arguments?.[0];
  return lastPart(dottedName(passed || parent));
}

/**
 * A file's named functions and classes.
 * @param {Syntax} program
 * @returns {Definitions}
 */
function definitionsIn(program) {
  /** @type {Map<Syntax | undefined, Definition>} */
  const byNode = new Map();
  /** @type {Omit<Definitions, 'definitions'>} */
  const { classes, parents, namespaces } = { classes: [], parents: new Map(), namespaces: new Map() };
  traverse(program, (node, ancestors) => {
    if (!isFunction(node) && !isClass(node) && !node.callee) return;
    const around = byNode.get(
      ancestors.findLast((at) => isFunction(at) && at.type !== 'ArrowFunctionExpression'),
    );
    if (node.callee) {
      const [child, parent] = inheritanceIn(node, around);
      if (child) parents.set(child, parentName(parent, ancestors));
      return;
    }
    const outer = ancestors.filter((at) => !isTransparent(at)).reverse();
    const assigned = assignedName(outer);
    if (allButLast(assigned)) namespaces.set(lastPart(assigned), allButLast(assigned));
    if (isFunction(node)) {
      byNode.set(node, { node, ...identify(node, outer, classOfThis(around)) });
      return;
    }
    const name = className(node, outer);
    classes.push({ node, name });
    if (node.superClass) parents.set(name, lastPart(dottedName(node.superClass)));
    if (!node.body.body.some((/** @type {Syntax} */ member) => member.kind === 'constructor')) {
      byNode.set(node, { node, owner: name, name: 'constructor', role: 'constructor' });
    }
  });
  return { definitions: [...byNode.values()].filter(({ name }) => name), classes, parents, namespaces };
}

module.exports = { definitionsIn, dottedName, lastPart };
