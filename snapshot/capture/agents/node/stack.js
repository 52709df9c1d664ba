// The program's call stack, read without running its `Error.prepareStackTrace`.
'use strict';

const { dirname } = require('node:path');

/** The folders of Embee's own code. The hook adds its one. */
const OWN_FOLDERS = new Set([__dirname]);
/** Room for the agent's own frames above the program's. */
const OWN_FRAMES = 20;

/**
 * The innermost frames that have a file, without the agent's.
 * @param {number} count At least so many are given, if there are.
 * @returns {NodeJS.CallSite[]}
 */
function programFrames(count) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_error, sites) => sites;
    Error.stackTraceLimit = OWN_FRAMES + count;
    /** @type {{ stack?: NodeJS.CallSite[] }} */
    const holder = {};
    Error.captureStackTrace(holder);
    const sites = Array.isArray(holder.stack) ? holder.stack : [];
    return sites.filter((site) => !OWN_FOLDERS.has(dirname(site.getFileName() || __filename)));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

module.exports = { OWN_FOLDERS, OWN_FRAMES, programFrames };
