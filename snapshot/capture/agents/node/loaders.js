// Puts the rewriter into each of the ways in which Node loads code.
'use strict';

const Module = require('node:module');
const { join } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');
const vm = require('node:vm');

/** @typedef {import('./rewrite.js').Rewriter} Rewriter */
/** @typedef {{ format?: string | null, source?: string | ArrayBuffer | NodeJS.TypedArray | null }} Loaded */

/** Node's typings leave out the private parts, and the parts that only later versions have. */
const internals = /** @type {any} */ (Module);

/**
 * TypeScript with spaces for its types, so that lines stay where they are.
 * @param {string} source
 * @returns {string}
 */
function withoutTypes(source) {
  const { emitWarning } = process;
  // Node would warn, on the program's standard error, that the function is experimental.
  process.emitWarning = () => {};
  try {
    return internals.stripTypeScriptTypes(source);
  } catch {
    return source;
  } finally {
    process.emitWarning = emitWarning;
  }
}

/**
 * What a module loader found, with its source rewritten.
 * @template {Loaded} T
 * @param {Rewriter} rewriter
 * @param {string} url
 * @param {T} loaded
 * @returns {T}
 */
function rewriteLoaded(rewriter, url, loaded) {
  const [, format, typed] = /^(module|commonjs)(-typescript)?$/.exec(loaded.format ?? '') ?? [];
  if (!format || !loaded.source || !url.startsWith('file:')) return loaded;
  const text = typeof loaded.source === 'string' ? loaded.source : new TextDecoder().decode(loaded.source);
  const plain = typed ? withoutTypes(text) : text;
  const source = rewriter.rewrite(plain, fileURLToPath(url));
  return source === plain ? loaded : { ...loaded, format, source };
}

/** @param {Rewriter} rewriter */
function hookModules(rewriter) {
  const compile = internals.prototype._compile;
  /** @type {(source: string, file: string, ...rest: unknown[]) => unknown} */
  internals.prototype._compile = function (source, file, ...rest) {
    return compile.call(this, rewriter.rewrite(source, file), file, ...rest);
  };
  if (internals.registerHooks) {
    /** @type {(url: string, context: object, next: (url: string, context: object) => Loaded) => Loaded} */
    const load = (url, context, next) => rewriteLoaded(rewriter, url, next(url, context));
    internals.registerHooks({ load });
  } else {
    internals.register?.(pathToFileURL(join(__dirname, 'module-thread.mjs')));
  }
}

/**
 * Test runners such as Jest and Vitest compile files themselves, in contexts of their own.
 * @param {Rewriter} rewriter
 * @param {(context: object) => void} prepare Makes the watcher visible in a context.
 */
function hookContexts(rewriter, prepare) {
  /** @type {(source: unknown, options: any) => unknown} */
  const rewrite = (source, options) => {
    const name = typeof options === 'string' ? options : options?.filename;
    if (typeof source !== 'string' || typeof name !== 'string') return source;
    return rewriter.rewrite(source, name.startsWith('file:') ? fileURLToPath(name) : name);
  };
  const { Script, compileFunction, createContext, runInContext, runInThisContext } = /** @type {any} */ (vm);
  /** @type {Record<string, (...given: any[]) => unknown>} */
  const replacements = {
    compileFunction: (source, params, options) => compileFunction(rewrite(source, options), params, options),
    runInContext: (source, context, options) => runInContext(rewrite(source, options), context, options),
    runInThisContext: (source, options) => runInThisContext(rewrite(source, options), options),
    createContext(...given) {
      const context = createContext(...given);
      prepare(context);
      return context;
    },
    Script: new Proxy(Script, {
      construct: (target, [source, options], derived) =>
        Reflect.construct(target, [rewrite(source, options), options], derived),
    }),
  };
  Object.assign(vm, replacements);
  Module.syncBuiltinESMExports();
}

module.exports = { hookContexts, hookModules, rewriteLoaded };
