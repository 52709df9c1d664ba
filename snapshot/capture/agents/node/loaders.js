// Puts the rewriter into each of the ways in which Node loads code. It must see the text that will run, so
// it always comes after the compilers that the program installs.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');
const { join } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');
const vm = require('node:vm');
const { asPath, rememberMap } = require('./source-maps.js');

/** @typedef {import('./rewrite.js').Rewriter} Rewriter */
/** @typedef {{ format?: string | null, source?: string | ArrayBuffer | NodeJS.TypedArray | null }} Loaded */

/** Node's typings leave out the private parts, and the parts that only later versions have. */
const internals = /** @type {any} */ (Module);

/**
 * In Node 22.17 and 24.9, a `load` hook from `registerHooks` crashes a program that also uses `register`, and
 * gives an imported CommonJS file a `require` with no cache. Node 26 has neither fault, and deprecates `register`.
 */
const TRUSTS_SYNCHRONOUS_HOOKS = parseInt(process.versions.node) >= 26;

/**
 * Uses a feature of which Node would warn, on the program's standard error, that it is experimental.
 * @template T
 * @param {() => T} action
 */
function quietly(action) {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return action();
  } finally {
    process.emitWarning = emitWarning;
  }
}

/**
 * TypeScript as the JavaScript that Node would make of it. Types become spaces, so lines stay where they are.
 * @param {string} source
 * @param {string} file
 * @returns {string}
 */
function withoutTypes(source, file) {
  const transforms = /** @type {any} */ (process.features).typescript === 'transform';
  const options = transforms ? { mode: 'transform', sourceMap: true, sourceUrl: file } : {};
  try {
    return quietly(() => internals.stripTypeScriptTypes(source, options));
  } catch {
    return source;
  }
}

/**
 * A module's text and format after rewriting.
 * @param {Rewriter} rewriter
 * @param {string} file
 * @param {string} source
 * @param {string | undefined} format
 */
function rewriteModule(rewriter, file, source, format) {
  const isTyped = typeof format === 'string' && format.endsWith('typescript');
  const plain = isTyped ? withoutTypes(source, file) : source;
  const rewritten = rewriter.rewrite(plain, file, !isTyped && /\.[cm]?tsx?$/.test(file));
  rememberMap(file, rewritten);
  if (rewritten === plain) return { source, format };
  return { source: rewritten, format: isTyped ? format.replace(/-?typescript$/, '') || undefined : format };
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
  const { format, source } = loaded;
  if (!format || !/^(?:module|commonjs)/.test(format) || !source || !url.startsWith('file:')) return loaded;
  const text = typeof source === 'string' ? source : new TextDecoder().decode(source);
  const result = rewriteModule(rewriter, fileURLToPath(url), text, format);
  return result.source === text ? loaded : { ...loaded, ...result };
}

/**
 * Before Node 22.15, no hook sees the imports of an ES module that was loaded with `require`, as Mocha loads its tests.
 * Their loader keeps the `readFileSync` that it finds when it is first used, so it is given one that rewrites.
 * @param {Rewriter} rewriter
 */
function hookRequiredModules(rewriter) {
  const { readFileSync } = fs;
  /** @type {(path: any, options?: any) => string | Buffer} */
  const rewriting = (path, options) => {
    const content = readFileSync(path, options);
    if (options || !/\.m?js$/.test(path?.pathname ?? '')) return content;
    return Buffer.from(rewriteModule(rewriter, fileURLToPath(path), String(content), 'module').source);
  };
  Object.assign(fs, { readFileSync: rewriting });
  try {
    quietly(() => require(join(__dirname, 'required-module.mjs')));
  } finally {
    Object.assign(fs, { readFileSync });
  }
}

/** @param {Rewriter} rewriter */
function hookModules(rewriter) {
  const { register, registerHooks } = internals;
  if (!registerHooks && /** @type {any} */ (process.features).require_module) hookRequiredModules(rewriter);
  const own = pathToFileURL(join(__dirname, 'module-thread.mjs'));
  /** @type {(url: string, context: object, next: (url: string, context: object) => Loaded) => Loaded} */
  const load = (url, context, next) => rewriteLoaded(rewriter, url, next(url, context));
  /** @type {{ deregister(): void } | undefined} */
  let synchronous = TRUSTS_SYNCHRONOUS_HOOKS ? registerHooks({ load }) : undefined;

  // The hook that is registered last sees a module last.
  if (registerHooks) {
    internals.registerHooks = (/** @type {{ load?: unknown }} */ hooks) => {
      const registered = registerHooks(hooks);
      if (hooks.load) {
        if (synchronous) synchronous.deregister();
        else register(own, { data: { needsSource: true } });
        synchronous = registerHooks({ load });
      }
      return registered;
    };
  }
  if (!TRUSTS_SYNCHRONOUS_HOOKS && register) {
    register(own);
    internals.register = (/** @type {unknown[]} */ ...given) => {
      const result = register(...given);
      register(own);
      return result;
    };
  }

  const compile = internals.prototype._compile;
  /** @type {(given: string, file: string, format?: string, ...rest: unknown[]) => unknown} */
  internals.prototype._compile = function (given, file, givenFormat, ...rest) {
    const { source, format } = rewriteModule(rewriter, file, given, givenFormat);
    return compile.call(this, source, file, format, ...rest);
  };
}

/**
 * The program's `--require` scripts also run on the thread that `register` starts for the agent. There, a hook
 * from `registerHooks` would crash the older versions of Node, and has nothing of the program's to load.
 */
function protectHookThread() {
  if (internals.registerHooks && !TRUSTS_SYNCHRONOUS_HOOKS)
    internals.registerHooks = () => ({ deregister() {} });
}

/**
 * Test runners such as Jest and Vitest compile files themselves, in contexts of their own.
 * @param {Rewriter} rewriter
 * @param {(context: object) => void} prepare Makes the watcher visible in a context.
 * @param {(source: string, name: string) => string} compiling Sees each text first.
 * @param {(gc: Function) => Function} collector Gives what is to stand for V8's `gc`.
 */
function hookContexts(rewriter, prepare, compiling, collector) {
  /** @type {(source: unknown, options: any) => unknown} */
  const rewrite = (source, options) => {
    const name = typeof options === 'string' ? options : (options?.filename ?? options?.identifier);
    if (typeof source !== 'string' || typeof name !== 'string') return source;
    return rewriteModule(rewriter, asPath(name), compiling(source, name), undefined).source;
  };
  /** @param {any} Compiled */
  const rewriting = (Compiled) =>
    new Proxy(Compiled, {
      construct: (target, [source, options], derived) =>
        Reflect.construct(target, [rewrite(source, options), options], derived),
    });
  const original = /** @type {any} */ ({ ...vm });
  /** @type {Record<string, (...given: any[]) => unknown>} */
  const replacements = {
    compileFunction: (source, params, options) =>
      original.compileFunction(rewrite(source, options), params, options),
    runInContext: (source, context, options) =>
      original.runInContext(rewrite(source, options), context, options),
    runInThisContext: (source, options) => original.runInThisContext(rewrite(source, options), options),
    runInNewContext(source, context = {}, options = undefined) {
      if (context && typeof context === 'object') prepare(context);
      const result = original.runInNewContext(rewrite(source, options), context, options);
      // This is how a program gets `gc` when it has set V8's flag itself.
      return source === 'gc' && typeof result === 'function' ? collector(result) : result;
    },
    createContext(...given) {
      const context = original.createContext(...given);
      prepare(context);
      return context;
    },
    Script: rewriting(original.Script),
    ...(original.SourceTextModule && { SourceTextModule: rewriting(original.SourceTextModule) }),
  };
  Object.assign(vm, replacements);
}

module.exports = { hookContexts, hookModules, protectHookThread, rewriteLoaded };
