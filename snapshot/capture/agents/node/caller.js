// Where a function was called from, without running the program's `Error.prepareStackTrace`.
'use strict';

const { basename } = require('node:path');

/**
 * `file:line` of a frame, counted from 0 for the one that called `entry`.
 * @param {Function} entry A function that is running now.
 * @param {number} depth
 * @returns {string | undefined}
 */
function callerPosition(entry, depth) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_error, sites) => sites;
    Error.stackTraceLimit = depth + 2;
    /** @type {{ stack?: NodeJS.CallSite[] }} */
    const holder = {};
    Error.captureStackTrace(holder, entry);
    const site = holder.stack?.slice(depth).find((candidate) => candidate.getFileName());
    return site && `${basename(site.getFileName() ?? '')}:${site.getLineNumber()}`;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

module.exports = { callerPosition };
