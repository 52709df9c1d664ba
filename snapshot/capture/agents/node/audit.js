// Looks for watched code that ran without being rewritten. A loader may pass by the agent's hooks or replace
// them, and `eval` has no hook at all. The inspector lists every script that V8 has, however it got there.
'use strict';

const { WATCHER } = require('./insertions.js');
const { inspector } = require('./inspector.js');
const { Rewriter } = require('./rewrite.js');
const { asPath } = require('./source-maps.js');
const { typedNames } = require('./targets.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */

/**
 * The scripts that did not come through a rewriter on this thread, with their text.
 * @param {Set<string>} seen
 * @returns {{ file: string, source: string }[]}
 */
function otherScripts(seen) {
  return inspector().listing('Debugger', 'scriptParsed', (scripts) =>
    scripts
      .map(({ scriptId, url, embedderName, scriptLanguage }) => ({
        scriptId,
        scriptLanguage,
        file: asPath(embedderName || url),
      }))
      .filter(({ file, scriptLanguage }) => scriptLanguage !== 'WebAssembly' && !file.startsWith('node:'))
      .filter(({ file }) => !seen.has(file) && !file.startsWith(__dirname))
      .map(({ scriptId, file }) => ({
        file,
        source: inspector().ask('Debugger.getScriptSource', { scriptId }).scriptSource,
      })),
  );
}

/**
 * Reports each breakpoint whose code ran unwatched.
 * @param {import('./channel.js').Channel} channel
 * @param {Set<string>} seen The files that this thread's rewriter has read.
 */
function audit(channel, seen) {
  const scripts = otherScripts(seen);
  // Node compiles some files once just to learn their format.
  const rewritten = new Set(scripts.filter(({ source }) => source.includes(WATCHER)).map(({ file }) => file));
  for (const { file, source } of scripts) {
    if (file && rewritten.has(file)) continue;
    /** @param {any} message */
    const send = ({ found, missing }) => {
      const isUnread = missing?.reason.startsWith('cannot parse');
      const place = channel.breakpoints[isUnread ? missing.breakpoint : found];
      if (!place) return;
      const where = file || 'text given to `eval` or `Function`';
      channel.send({
        escaped: isUnread
          ? missing.reason
          : `\`${place.text}\` is defined in ${where}, which was loaded past the agent`,
      });
    };
    // Libraries generate code, and a bare name means none of their functions.
    const breakpoints = channel.breakpoints.filter((place) => file || typedNames(place).owner);
    new Rewriter({ breakpoints, request: channel.request, send }).rewrite(source, file);
  }
}

module.exports = { audit };
