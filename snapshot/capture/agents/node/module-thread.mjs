// Before Node 22.15, hooks for ES modules run on a thread of their own.
import { connect } from './channel.js';
import { rewriteLoaded } from './loaders.js';
import { Rewriter } from './rewrite.js';

/** @typedef {import('./loaders.js').Loaded} Loaded */

/** @type {Rewriter | null | undefined} */
let rewriter;

/**
 * @param {string} url
 * @param {object} context
 * @param {(url: string, context: object) => Promise<Loaded>} next
 */
export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (rewriter === undefined) {
    const channel = connect();
    rewriter = channel ? new Rewriter(channel) : null;
  }
  return rewriter ? rewriteLoaded(rewriter, url, loaded) : loaded;
}
