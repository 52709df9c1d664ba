// The program's call stack, read without running its `Error.prepareStackTrace`.
'use strict';

const { dirname } = require('node:path');

/** The folders of Embee's own code. The hook adds its one. */
const OWN_FOLDERS = new Set([__dirname]);
/** Room for the agent's own frames above the program's. */
const OWN_FRAMES = 20;

/**
 * The innermost frames that have a file, without the agent's.
 * @param {number} limit How many frames are looked at.
 * @param {Function} [above] A function on the stack. Only its callers are looked at.
 * @returns {NodeJS.CallSite[]}
 */
function framesAmong(limit, above) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_error, sites) => sites;
    Error.stackTraceLimit = limit;
    /** @type {{ stack?: NodeJS.CallSite[] }} */
    const holder = {};
    Error.captureStackTrace(holder, above);
    const { stack } = holder;
    const sites = Array.isArray(stack) ? stack : [];
    return sites.filter((site) => !OWN_FOLDERS.has(dirname(site.getFileName() || __filename)));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/**
 * The program's innermost frames.
 * @param {number} count At least so many are given, if there are.
 * @param {Function} [entry] The agent's function that the program probably called. Each frame takes a microsecond
 *   or two to read, and this spares reading the agent's.
 */
function programFrames(count, entry) {
  const frames = entry && framesAmong(count, entry);
  return frames?.length === count ? frames : framesAmong(OWN_FRAMES + count);
}

module.exports = { OWN_FOLDERS, OWN_FRAMES, programFrames };
