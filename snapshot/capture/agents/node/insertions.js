// The text that is inserted into a file. It never has a line break, so stack traces keep their line numbers.
'use strict';

const { dottedName } = require('./definitions.js');
const { rewrittenMark } = require('./methods.js');
const { boundNames, isClass, isFunction, isStatementList, parametersOf, rootName } = require('./syntax.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

/** The global through which rewritten code reaches the watcher. */
const WATCHER = '__embee_watcher';
const CALL = '__embee_call';

/**
 * The function that holds a method's statements. For old targets, compilers turn an `async` method into
 * `return __awaiter(this, ..., function* () { ... })`, and then that is the generator.
 * @param {Syntax} node
 * @returns {Syntax}
 */
function bodyFunction(node) {
  if (isClass(node)) return node;
  const returned = node.expression ? node.body : node.body.body.length === 1 && node.body.body[0].argument;
  const last =
    returned?.callee &&
    /(?:__awaiter|__async)$/.test(dottedName(returned.callee)) &&
    returned.arguments.at(-1);
  return last && isFunction(last) && last.generator ? last : node;
}

/**
 * @param {Syntax} node A class.
 * @returns {string[]}
 */
function privateFieldsOf(node) {
  /** @type {Syntax[]} */
  const members = node.body.body;
  return members
    .filter((member) => member.type === 'PropertyDefinition' && !member.static && !member.computed)
    .map(({ key }) => key.name ?? '')
    .filter((name) => name.startsWith('#'));
}

/** Insertions, which must be made from the outside in. */
class Edits {
  /** @type {{ at: number, order: number, text: string }[]} */
  #insertions = [];
  #globals;

  /** @param {string[]} roots The names of `--root`, which are read as the watched code sees them. */
  constructor(roots) {
    const variables = roots.map((root) => root.split('.')[0] ?? '');
    const valid = /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;
    this.#globals = `[${variables.map((variable) => `() => ${valid.test(variable) ? variable : 'null.x'}`)}]`;
  }

  /** All of them, in the order of the text. */
  sorted() {
    return this.#insertions.sort((a, b) => a.at - b.at || a.order - b.order);
  }

  /** @param {string} source */
  apply(source) {
    let result = '';
    let done = 0;
    for (const { at, text } of this.sorted()) {
      result += source.slice(done, at) + text;
      done = at;
    }
    return result + source.slice(done);
  }

  /**
   * @param {import('./definitions.js').Definition} definition
   * @param {[number, boolean][]} places
   */
  watchFunction({ node: outer, owner, name, role }, places) {
    const node = bodyFunction(outer);
    const declaring = node.params?.length > 0 ? node : outer;
    const params = isClass(node) ? [] : parametersOf(declaring);
    const values = params.map(({ variable, pattern }, index) => {
      const hasArguments = node === declaring && node.type !== 'ArrowFunctionExpression';
      return variable ?? (hasArguments ? `arguments[${index}]` : `{${boundNames(pattern)}}`);
    });
    const at = owner ? `${owner}.${name}` : name;
    const mark = rewrittenMark(
      places.map(([number]) => number),
      at,
    );
    const site = JSON.stringify({ at, role, places, params: params.map(({ root }) => root), mark });
    const self = role === 'function' || role === 'static' ? 'null' : '() => this';
    const newTarget = role === 'constructor' ? ', new.target' : '';
    const enter = `const ${CALL} = ${WATCHER}.enter(${site}, ${self}, [${values}], ${this.#globals}${newTarget}); try {`;
    const leave = `} catch (error) { ${CALL}.fail(error); throw error; } finally { ${CALL}.leave(); }`;
    if (isClass(node)) {
      const [list, body] = node.superClass ? ['...args', 'super(...args);'] : ['', ''];
      this.#insert(node.body.start + 1, `constructor(${list}) { ${enter} ${body} ${leave} }`);
    } else if (node.expression) {
      this.#wrap(node.body, `{ ${enter} return ${CALL}.give(`, `); ${leave} }`);
    } else {
      const directive = node.body.body.findLast((/** @type {Syntax} */ statement) => statement.directive);
      this.#wrap(
        { start: directive?.end ?? node.body.start + 1, end: node.body.end - 1 },
        `; ${enter}`,
        leave,
      );
    }
  }

  /**
   * Tells a watched call about its result, and about the times at which it is suspended.
   * @param {Syntax} node Any node that lies directly in a watched function.
   * @param {Syntax[]} ancestors
   * @param {boolean} suspends
   */
  watchFlow(node, ancestors, suspends) {
    const parent = ancestors.at(-1);
    if (node.type === 'ReturnStatement' && node.argument) {
      this.#wrap(node.argument, ` ${CALL}.give((`, '))');
    } else if (node.type === 'AwaitExpression' || node.type === 'YieldExpression') {
      this.#wrap(node, `${CALL}.resume((${node.argument ? '' : `${CALL}.suspend(), `}`, '))');
      if (node.argument) this.#wrap(node.argument, ` ${CALL}.suspend(`, ')');
    } else if (node.kind === 'await using' && isStatementList(parent)) {
      const resource = (/** @type {string} */ step) =>
        `using ${CALL}_${step}${node.start} = ${CALL}.onDisposal('${step}');`;
      this.#wrap(node, resource('resume'), `;${resource('suspend')}`);
    } else if (node.type === 'TryStatement' && suspends) {
      for (const block of [node.handler?.body, node.finalizer])
        if (block) this.#insert(block.start + 1, `${CALL}.resume();`);
    } else if (node.type === 'LabeledStatement' || node.type === 'ForOfStatement') {
      let loop = node;
      while (loop.type === 'LabeledStatement') loop = loop.body;
      if (!loop.await && loop.left?.kind !== 'await using') return;
      // A label must stay next to its loop.
      if (parent?.type !== 'LabeledStatement') this.#wrap(node, 'try {', `} finally { ${CALL}.resume(); }`);
      if (node !== loop) return;
      if (loop.await) this.#wrap(loop.right, ` ${CALL}.suspend(`, ')');
      this.#wrap(loop.body, `{ ${CALL}.resume(); try {`, `} finally { ${CALL}.suspend(); } }`);
    }
  }

  /**
   * @param {NonNullable<ReturnType<typeof import('./statements.js').statementAt>>} statement
   * @param {{ at: string, place: number }} where
   */
  watchStatement({ node, isListed, params, variables, inFunction }, where) {
    const site = JSON.stringify({
      ...where,
      params: params.map(rootName),
      variables: variables.map(rootName),
    });
    // Closures, because reading a variable before its declaration has run would throw.
    const readers = variables.map((variable) => `() => ${variable}`);
    const reach = `${WATCHER}.reach(${site}, ${inFunction ? '() => this' : 'null'}, [${readers}], ${this.#globals});`;
    this.#wrap(node, isListed ? ` ${reach}` : `{ ${reach}`, isListed ? '' : '}');
  }

  /**
   * Shows a class to the watcher as soon as it has its methods.
   * @param {Syntax} node
   * @param {number} place
   * @param {string} name
   */
  announceClass(node, place, name) {
    this.#insert(node.body.start + 1, `static ${this.#announcement(place, name, 'this')}`);
  }

  /**
   * Gives the watcher readers of a class's private fields. Any other way to read them is a hundred times slower.
   * @param {Syntax} node
   */
  exposePrivateFields(node) {
    const readers = privateFieldsOf(node).map(
      (name) => `'${name}': (o) => (${name} in o ? o.${name} : void 0)`,
    );
    // A program may send the text of a class to be run elsewhere.
    if (readers.length > 0)
      this.#insert(node.body.start + 1, `static { globalThis.${WATCHER}?.expose(this, {${readers}}); }`);
  }

  /**
   * Shows the watcher what an expression gives, before or after a statement.
   * @param {Syntax} statement
   * @param {'before' | 'after'} side
   * @param {number} place
   * @param {string} name
   * @param {string} expression
   */
  announce(statement, side, place, name, expression) {
    const text = `;${this.#announcement(place, name, expression)}`;
    this.#wrap(statement, side === 'before' ? text : '', side === 'after' ? text : '');
  }

  /**
   * A declaration in a block, because an expression statement would change the value of a script.
   * @param {number} place
   * @param {string} name
   * @param {string} expression
   */
  #announcement(place, name, expression) {
    return `{ const ${CALL} = ${WATCHER}.define([${place}], ${JSON.stringify(name)}, () => ${expression}, ${this.#globals}); }`;
  }

  /**
   * @param {number} at
   * @param {string} text
   */
  #insert(at, text) {
    this.#wrap({ start: at, end: at }, text, '');
  }

  /**
   * @param {{ start: number, end: number }} range
   * @param {string} before
   * @param {string} after
   */
  #wrap({ start, end }, before, after) {
    const order = this.#insertions.length + 1;
    this.#insertions.push(
      { at: start, order, text: before },
      { at: end, order: start === end ? order : -order, text: after },
    );
  }
}

module.exports = { Edits, WATCHER, bodyFunction };
