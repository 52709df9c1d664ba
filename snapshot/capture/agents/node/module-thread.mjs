// The hook for ES modules that `module.register` runs on a thread of its own.
import { readFileSync } from 'node:fs';
import { connect } from './channel.js';
import { rewriteLoaded } from './loaders.js';
import { Rewriter } from './rewrite.js';

/** @typedef {import('./loaders.js').Loaded} Loaded */

/** @type {Rewriter | null | undefined} */
let rewriter;
/** This hook is registered again after each of the program's, and only the last one is to rewrite. */
const loading = new Set();
/** Once the program has a hook from `registerHooks`, Node crashes on a CommonJS module that comes without its text. */
let needsSource = false;

/** @param {{ needsSource?: boolean }} [data] */
export function initialize(data) {
  needsSource ||= data?.needsSource ?? false;
}

/**
 * @param {string} url
 * @param {object} context
 * @param {(url: string, context: object) => Promise<Loaded>} next
 */
export async function load(url, context, next) {
  if (loading.has(url)) return next(url, context);
  loading.add(url);
  const loaded = await next(url, context).finally(() => loading.delete(url));
  if (needsSource && url.startsWith('file:')) loaded.source ??= readFileSync(new URL(url));
  if (rewriter === undefined) {
    const channel = connect();
    rewriter = channel ? new Rewriter(channel) : null;
  }
  return rewriter ? rewriteLoaded(rewriter, url, loaded) : loaded;
}
