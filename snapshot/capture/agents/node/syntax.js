// Parses JavaScript with the copy of acorn inside Node, so that nothing has to be installed.
'use strict';

/**
 * A syntax node in the ESTree format.
 * @typedef {{ type: string, start: number, end: number, [member: string]: any }} Syntax
 */

/** @type {{ parse(source: string, options: object): Syntax } | undefined} */
let acorn;

function loadAcorn() {
  const quiet = process.noDeprecation;
  // `--pending-deprecation` would report this call as the program's own.
  if (!quiet) process.noDeprecation = true;
  try {
    const natives = /** @type {any} */ (process).binding('natives');
    const exports = {};
    new Function('exports', 'module', natives['internal/deps/acorn/acorn/dist/acorn'])(exports, {});
    return /** @type {NonNullable<typeof acorn>} */ (exports);
  } finally {
    if (!quiet) process.noDeprecation = false;
  }
}

/**
 * Parses a script, a CommonJS module or an ES module.
 * @param {string} source
 * @returns {Syntax}
 */
function parse(source) {
  acorn ??= loadAcorn();
  const options = {
    ecmaVersion: 'latest',
    locations: true,
    preserveParens: true,
    allowReturnOutsideFunction: true,
    allowSuperOutsideMethod: true,
    checkPrivateFields: false,
  };
  try {
    return acorn.parse(source, { ...options, sourceType: 'script' });
  } catch {
    return acorn.parse(source, { ...options, sourceType: 'module' });
  }
}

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
    for (const child of Object.values(node).flat().reverse()) {
      if (typeof child?.type === 'string') pending.push([child, depth + 1]);
    }
  }
}

/** @param {Syntax} node */
function isFunction(node) {
  return /^(?:Arrow)?Function(?:Declaration|Expression)$/.test(node.type);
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
    case 'AssignmentPattern':
      return boundNames(pattern.left);
    case 'RestElement':
      return boundNames(pattern.argument);
    case 'Property':
      return boundNames(pattern.value);
    case 'ArrayPattern':
      return pattern.elements.flatMap(boundNames);
    case 'ObjectPattern':
      return pattern.properties.flatMap(boundNames);
    default:
      return [];
  }
}

module.exports = { boundNames, isFunction, parse, traverse };
