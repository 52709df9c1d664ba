// Loading this in a test runner's own process makes one review of all the test files, when that process ends.
// Jest and Vitest load it as a global setup, and `node --test` by `--require`.
'use strict';

const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { SESSION, reviewKept, sessionFolder } = require('./evidence.js');
const { judge, judgeAtExit } = require('./review.js');

// `node --test` loads it in the test files' processes too.
if (!sessionFolder()) {
  const folder = mkdtempSync(join(tmpdir(), 'embee-session-'));
  process.env[SESSION] = folder;
  judgeAtExit(() => {
    try {
      judge(reviewKept(folder));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  });
}

// A global setup has to be a function.
module.exports = function setup() {};
