// Inserts calls of the watcher into the files of one thread, and tells the launcher what those files hold.
'use strict';

const path = require('node:path');
const { announceAround } = require('./announcements.js');
const { definitionsIn } = require('./definitions.js');
const { Edits, WATCHER, bodyFunction } = require('./insertions.js');
const { parse } = require('./parser.js');
const { Lines, Origin, mapAddress } = require('./source-maps.js');
const { namesFile, statementAt } = require('./statements.js');
const { isClass, isFunction, traverse } = require('./syntax.js');
const { Target, isDependency, mayConcern, typedNames } = require('./targets.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./definitions.js').Definition} Definition */
/** @typedef {import('./syntax.js').Syntax} Syntax */

const PRIVATE_FIELD = /^\s*#[\w$]+\s*[=;]/m;

/** A file as it is being loaded. */
class File {
  /** @type {Origin | undefined | null} */
  #origin = null;
  /** @type {Lines | undefined} */
  #lines;

  /**
   * @param {string} source
   * @param {string} name
   * @param {boolean} isCompiled
   */
  constructor(source, name, isCompiled) {
    this.isCompiled = isCompiled;
    this.source = source;
    this.name = name;
  }

  get origin() {
    if (this.#origin === null) this.#origin = Origin.read(mapAddress(this.source)?.url, this.name);
    return this.#origin;
  }

  get lines() {
    return (this.#lines ??= new Lines(this.source));
  }

  /**
   * The file that a line breakpoint means: one that this was compiled from, or else this one.
   * @param {Breakpoint} place
   */
  named(place) {
    return [...(this.origin?.sources ?? []), this.name].find((file) => namesFile(place.file, file));
  }

  /**
   * @param {number} offset
   * @param {string} file As `named` gave it.
   * @param {number} line
   */
  isOnLine(offset, file, line) {
    const position = this.lines.locate(offset);
    if (!this.origin?.sources.includes(file)) return position.line + 1 === line;
    const original = this.origin.find(position);
    return original?.line === line && original.file === file;
  }

  /** @param {Edits} edits */
  edited(edits) {
    const text = edits.apply(this.source);
    const address = text === this.source ? undefined : mapAddress(text);
    if (!address || !this.origin) return text;
    const insertions = edits
      .sorted()
      .map(({ at, text }) => ({ ...this.lines.locate(at), length: text.length }));
    return (
      text.slice(0, address.start) +
      this.origin.shifted(insertions) +
      text.slice(address.start + address.url.length)
    );
  }
}

class Rewriter {
  /** The files that have been through here, and could be read. @type {Set<string>} */
  seen = new Set();
  #channel;

  /** @param {Pick<import('./channel.js').Channel, 'breakpoints' | 'request' | 'send'>} channel */
  constructor(channel) {
    this.#channel = channel;
  }

  /**
   * @param {string} source
   * @param {string} name
   * @param {boolean} isCompiled Whether only a source map can tell the lines of the file.
   */
  rewrite(source, name, isCompiled = false) {
    if (source.includes(WATCHER) || name.startsWith(__dirname + path.sep)) return source;
    const file = new File(source, name, isCompiled);
    const places = this.#channel.breakpoints.filter((place) =>
      place.kind === 'line' ? file.named(place) : mayConcern(place, name, source),
    );
    if (!isDependency(name)) this.#suggestNames(file);
    let program;
    try {
      const hasPrivateFields = !isDependency(name) && PRIVATE_FIELD.test(source);
      program = places.length > 0 || hasPrivateFields ? parse(source) : undefined;
    } catch (error) {
      for (const place of places) this.#missing(place, 1, `cannot parse ${name}: ${error}`);
      return source;
    }
    this.seen.add(name);
    return program ? file.edited(this.#edits(program, file, places)) : source;
  }

  /**
   * @param {Syntax} program
   * @param {File} file
   * @param {Breakpoint[]} places
   */
  #edits(program, file, places) {
    const defined = definitionsIn(program);
    const targets = places
      .filter(({ kind }) => kind !== 'line')
      .map((place) => new Target(place, file.name, defined));
    const functions = this.#functions(targets, defined.definitions, file.name);
    const statements = places.flatMap((place) =>
      place.kind === 'line' ? this.#statement(program, file, place) : [],
    );
    // A method that was found under its own name needs nothing from the run.
    const announced = targets.filter(
      ({ place, owner, isFound }) => owner && (place.kind === 'class' || !isFound),
    );
    const classes = new Map(defined.classes.map(({ node, name }) => [node, name]));
    // What methods and constructors do with a class is using it, and not setting it up.
    const methods = new Set(
      defined.definitions.filter(({ role }) => role !== 'function').map(({ node }) => node),
    );
    const edits = new Edits(this.#channel.request.roots);
    traverse(program, (node, ancestors) => {
      const around = ancestors.findLast(isFunction);
      const isInWatched = around && functions.has(around);
      for (const target of announced) {
        if (!isInWatched && !(around && methods.has(around)))
          announceAround(edits, target, node, ancestors.at(-1), file.source);
        if (target.isHome && classes.get(node) === target.owner)
          edits.announceClass(node, target.place.number, target.owner);
      }
      if (isClass(node)) edits.exposePrivateFields(node);
      for (const { statement, ...where } of statements)
        if (statement.node === node) edits.watchStatement(statement, where);
      const watched = functions.get(node);
      if (watched) edits.watchFunction(watched.definition, watched.places);
      else if (isInWatched) edits.watchFlow(node, ancestors, around.async || around.generator);
    });
    return edits;
  }

  /**
   * The functions to rewrite, by the node that holds their statements.
   * @param {Target[]} targets
   * @param {Definition[]} definitions
   * @param {string} file
   */
  #functions(targets, definitions, file) {
    /** @type {Map<Syntax, { definition: Definition, places: [number, boolean][] }>} */
    const functions = new Map();
    for (const target of targets) {
      const { place } = target;
      if (target.isFound || (place.kind === 'function' && target.watched.length > 0))
        this.#channel.send({ found: place.number });
      else this.#explain(target, definitions, file);
      for (const [definition, isOwn] of target.watched) {
        const node = bodyFunction(definition.node);
        const watched = functions.get(node) ?? { definition, places: [] };
        if (definition.role === 'constructor') watched.definition = definition;
        watched.places.push([place.number, isOwn]);
        functions.set(node, watched);
      }
    }
    return functions;
  }

  /**
   * Says why a file that mentions a breakpoint's name has nothing for it.
   * @param {Target} target
   * @param {Definition[]} definitions
   * @param {string} file
   */
  #explain(target, definitions, file) {
    const { place, owner } = target;
    const longName = target.nameInDependency();
    if (longName) {
      this.#missing(place, 1, `it is in node_modules, so it needs its file's name: \`${longName}\``);
    } else if (!target.isHome && definitions.some((found) => found.owner === owner)) {
      this.#missing(
        place,
        1,
        `\`${owner}\` is defined in ${file}, whose path does not have the parts before that name`,
      );
    } else if (place.kind === 'function') {
      const known = definitions.map((found) => (found.owner ? `${found.owner}.${found.name}` : found.name));
      this.#missing(place, 0, '', known);
    }
  }

  /**
   * @param {Syntax} program
   * @param {File} file
   * @param {Breakpoint} place
   */
  #statement(program, file, place) {
    const named = file.named(place) ?? '';
    if (file.isCompiled && !file.origin) {
      this.#missing(place, 2, `${named} was compiled without a source map, so its lines are not known`);
      return [];
    }
    const statement = statementAt(program, (offset) => file.isOnLine(offset, named, place.line));
    if (statement) this.#channel.send({ found: place.number });
    else this.#missing(place, 2, `no statement starts on line ${place.line} of ${named}`);
    return statement ? [{ statement, at: `${path.basename(named)}:${place.line}`, place: place.number }] : [];
  }

  /**
   * Offers what a misspelt breakpoint might have meant, without the cost of parsing.
   * @param {File} file
   */
  #suggestNames({ source, name }) {
    const names = (/** @type {RegExp} */ pattern) =>
      Array.from(source.matchAll(pattern), (match) => match[1] ?? '');
    for (const place of this.#channel.breakpoints) {
      if (place.kind === 'line') this.#missing(place, 0, '', [path.basename(name)]);
      else if (place.kind === 'class') this.#missing(place, 0, '', names(/\bclass (\w+)/g));
      else if (!typedNames(place).owner) this.#missing(place, 0, '', names(/\bfunction\*? (\w+)/g));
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

module.exports = { Rewriter };
