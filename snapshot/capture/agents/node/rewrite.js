// Inserts calls of the watcher into a file's source. Text is only ever inserted, and never a line
// break, so that stack traces keep their line numbers.
'use strict';

const path = require('node:path');
const { definitionsIn } = require('./definitions.js');
const { boundNames, isFunction, parse, traverse } = require('./syntax.js');
const { mayConcern, statementAt, watchedDefinitions } = require('./targets.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./definitions.js').Definition} Definition */
/** @typedef {import('./syntax.js').Syntax} Syntax */

/** The global through which rewritten code reaches the watcher. */
const WATCHER = '__embee_watcher';
const CALL = '__embee_call';
const RESERVED_ROOTS = ['this', 'result', 'exception'];

/** Insertions, which must be made from the outside in. */
class Edits {
  /** @type {{ at: number, order: number, text: string }[]} */
  #insertions = [];

  /**
   * @param {{ start: number, end: number }} range
   * @param {string} before
   * @param {string} after
   */
  wrap({ start, end }, before, after) {
    const order = this.#insertions.length + 1;
    this.#insertions.push(
      { at: start, order, text: before },
      { at: end, order: start === end ? order : -order, text: after },
    );
  }

  /** @param {string} source */
  apply(source) {
    let result = '';
    let done = 0;
    for (const { at, text } of this.#insertions.sort((a, b) => a.at - b.at || a.order - b.order)) {
      result += source.slice(done, at) + text;
      done = at;
    }
    return result + source.slice(done);
  }
}

/** @param {string} variable */
function rootName(variable) {
  return RESERVED_ROOTS.includes(variable) ? `${variable}_` : variable;
}

/**
 * The name of each parameter, and an expression for its value.
 * @param {Syntax} node A function.
 * @returns {[string, string][]}
 */
function parameters(node) {
  return node.params.map((/** @type {Syntax} */ param, /** @type {number} */ index) => {
    const target = param.left ?? param.argument ?? param;
    if (target.type === 'Identifier') return [rootName(target.name), target.name];
    const hasArguments = node.type !== 'ArrowFunctionExpression';
    return [`arg${index}`, hasArguments ? `arguments[${index}]` : `{${boundNames(param)}}`];
  });
}

/**
 * Closures that read the globals of `--root` as the watched code sees them.
 * @param {string[]} roots
 */
function globalReaders(roots) {
  const variables = roots.map((root) => root.split('.')[0] ?? '');
  const valid = /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;
  return `[${variables.map((variable) => `() => ${valid.test(variable) ? variable : 'null.x'}`)}]`;
}

/**
 * @param {Edits} edits
 * @param {Definition} definition
 * @param {[number, string][]} places Each breakpoint, with the class that its receiver must have.
 * @param {string[]} roots
 */
function watchFunction(edits, { node, owner, name, role }, places, roots) {
  const params = parameters(node);
  const site = {
    at: owner ? `${owner}.${name}` : name,
    role,
    places,
    params: params.map(([label]) => label),
  };
  const self = role === 'function' || role === 'static' ? 'null' : '() => this';
  const values = params.map(([, value]) => value);
  const enter = `const ${CALL} = ${WATCHER}.enter(${JSON.stringify(site)}, ${self}, [${values}], ${globalReaders(roots)}); try {`;
  const leave = `} catch (error) { ${CALL}.fail(error); throw error; } finally { ${CALL}.leave(); }`;
  if (node.expression) {
    edits.wrap(node.body, `{ ${enter} return ${CALL}.give(`, `); ${leave} }`);
  } else {
    const directive = node.body.body.findLast((/** @type {Syntax} */ statement) => statement.directive);
    edits.wrap({ start: directive?.end ?? node.body.start + 1, end: node.body.end - 1 }, `; ${enter}`, leave);
  }
}

/**
 * Tells a watched call about its result, and about the times at which it is suspended.
 * @param {Edits} edits
 * @param {Syntax} node Any node that lies directly in a watched function.
 * @param {boolean} suspends
 */
function watchFlow(edits, node, suspends) {
  if (node.type === 'ReturnStatement' && node.argument) {
    edits.wrap(node.argument, ` ${CALL}.give((`, '))');
  } else if (node.type === 'AwaitExpression' || node.type === 'YieldExpression') {
    edits.wrap(node, `${CALL}.resume((${node.argument ? '' : `${CALL}.suspend(), `}`, '))');
    if (node.argument) edits.wrap(node.argument, ` ${CALL}.suspend(`, ')');
  } else if (node.type === 'ForOfStatement' && node.await) {
    edits.wrap(node.right, ` ${CALL}.suspend(`, ')');
    edits.wrap(node.body, `{ ${CALL}.resume(); try {`, `} finally { ${CALL}.suspend(); } }`);
  } else if (node.type === 'TryStatement' && suspends) {
    for (const block of [node.handler?.body, node.finalizer].filter(Boolean)) {
      edits.wrap({ start: block.start + 1, end: block.start + 1 }, `${CALL}.resume();`, '');
    }
  }
}

/**
 * @param {Edits} edits
 * @param {NonNullable<ReturnType<typeof statementAt>>} statement
 * @param {{ at: string, place: number }} where
 * @param {string[]} roots
 */
function watchStatement(edits, { node, isListed, params, variables, inFunction }, where, roots) {
  const site = { ...where, params: params.map(rootName), variables: variables.map(rootName) };
  // Closures, because reading a variable before its declaration has run would throw.
  const readers = variables.map((variable) => `() => ${variable}`);
  const self = inFunction ? '() => this' : 'null';
  const reach = `${WATCHER}.reach(${JSON.stringify(site)}, ${self}, [${readers}], ${globalReaders(roots)});`;
  edits.wrap(node, isListed ? ` ${reach}` : `{ ${reach}`, isListed ? '' : '}');
}

/** Rewrites the files of one thread, and tells the launcher what they hold. */
class Rewriter {
  #channel;

  /** @param {import('./channel.js').Channel} channel */
  constructor(channel) {
    this.#channel = channel;
  }

  /**
   * @param {string} source
   * @param {string} file
   */
  rewrite(source, file) {
    if (source.includes(WATCHER) || file.startsWith(__dirname)) return source;
    const places = this.#channel.breakpoints.filter((place) => mayConcern(place, file, source));
    if (!file.includes('node_modules')) this.#suggestNames(source, file);
    if (places.length === 0) return source;
    let program;
    try {
      program = parse(source);
    } catch (error) {
      for (const place of places) this.#missing(place, 1, `cannot parse ${file}: ${error}`);
      return source;
    }
    const rewritten = this.#edits(program, file, places).apply(source);
    try {
      if (rewritten !== source) parse(rewritten);
      return rewritten;
    } catch (error) {
      this.#channel.send({ error: `cannot watch the code in ${file}: ${error}` });
      return source;
    }
  }

  /**
   * @param {Syntax} program
   * @param {string} file
   * @param {Breakpoint[]} places
   */
  #edits(program, file, places) {
    const { roots } = this.#channel.request;
    const functions = this.#functions(program, file, places);
    const statements = places
      .filter(({ kind }) => kind === 'line')
      .flatMap((place) => {
        const statement = statementAt(program, place.line);
        if (statement) this.#channel.send({ found: place.number });
        else this.#missing(place, 2, `no statement starts on line ${place.line} of ${file}`);
        return statement
          ? [{ statement, at: `${path.basename(file)}:${place.line}`, place: place.number }]
          : [];
      });
    const edits = new Edits();
    traverse(program, (node, ancestors) => {
      for (const { statement, ...where } of statements) {
        if (statement.node === node) watchStatement(edits, statement, where, roots);
      }
      const watched = functions.get(node);
      const around = ancestors.findLast(isFunction);
      if (watched) watchFunction(edits, watched.definition, watched.places, roots);
      else if (around && functions.has(around)) watchFlow(edits, node, around.async || around.generator);
    });
    return edits;
  }

  /**
   * @param {Syntax} program
   * @param {string} file
   * @param {Breakpoint[]} places
   */
  #functions(program, file, places) {
    /** @type {Map<Syntax, { definition: Definition, places: [number, string][] }>} */
    const functions = new Map();
    const defined = definitionsIn(program);
    for (const place of places.filter(({ kind }) => kind !== 'line')) {
      const found = watchedDefinitions(place, file, defined);
      if (found.length > 0) this.#channel.send({ found: place.number });
      else if (place.kind === 'function') {
        this.#missing(
          place,
          0,
          '',
          defined.definitions.map(({ owner, name }) => (owner ? `${owner}.${name}` : name)),
        );
      }
      for (const [definition, receiver] of found) {
        const watched = functions.get(definition.node) ?? { definition, places: [] };
        watched.places.push([place.number, receiver]);
        functions.set(definition.node, watched);
      }
    }
    return functions;
  }

  /**
   * Offers what a misspelt breakpoint might have meant, without the cost of parsing.
   * @param {string} source
   * @param {string} file
   */
  #suggestNames(source, file) {
    const names = (/** @type {RegExp} */ pattern) =>
      Array.from(source.matchAll(pattern), (match) => match[1] ?? '');
    for (const place of this.#channel.breakpoints) {
      const owner = place.name.slice(0, place.name.lastIndexOf('.') + 1);
      if (place.kind === 'line') this.#missing(place, 0, '', [path.basename(file)]);
      else if (place.kind === 'class') this.#missing(place, 0, '', names(/\bclass (\w+)/g));
      else if (!owner) this.#missing(place, 0, '', names(/\bfunction\*? (\w+)/g));
      else if (source.includes(`class ${owner.slice(0, -1)}`)) {
        this.#missing(
          place,
          0,
          '',
          names(/^\s+(?:async )?(\w+)\(.*\{/gm).map((name) => owner + name),
        );
      }
    }
  }

  /**
   * @param {Breakpoint} place
   * @param {number} rank
   * @param {string} reason If empty, that nothing has the name.
   * @param {string[]} known
   */
  #missing(place, rank, reason, known = []) {
    reason ||= `the program loaded no ${place.kind === 'line' ? 'file' : `JavaScript ${place.kind}`} of that name`;
    const name = place.name || place.file;
    this.#channel.send({ missing: { breakpoint: place.number, reason, name, known, rank } });
  }
}

module.exports = { Rewriter, WATCHER };
