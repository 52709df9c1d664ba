// The review at the end of the tests. One state may well lack a kind of object, so only all the checks
// together show that a signature never matched, or that a fact was never tested.
'use strict';

const { writeSync } = require('node:fs');
const { sessionFolder } = require('./evidence.js');
const { reviewAndStop } = require('./server.js');
const { ConformanceError } = require('./spec.js');
const { Watch } = require('./watch.js');

const STANDARD_ERROR = 2;

/** @param {string} text Written at once, because the process may be about to end. */
function show(text) {
  writeSync(STANDARD_ERROR, `${text.trimEnd()}\n`);
}

/** @param {import('./server.js').Review[]} replies */
function judge(replies) {
  const failed = replies.filter(({ verdict }) => verdict !== 'conforms');
  for (const { verdict, text } of replies) if (verdict === 'conforms' && text) show(text);
  if (failed[0]) {
    throw new ConformanceError({
      verdict: failed[0].verdict,
      text: failed.map(({ text }) => text).join('\n'),
    });
  }
}

function review() {
  judge(reviewAndStop());
}

/**
 * The `afterAll` of Jest or Vitest, if it can be called now. These runners hide or kill the process that
 * runs a test file, so its `exit` event is of no use.
 * @returns {((action: () => void) => void) | undefined}
 */
function runnersAfterAll() {
  const globals = /** @type {any} */ (globalThis);
  const jestState = Object.getOwnPropertySymbols(globals).find(
    (key) => key.description === 'JEST_STATE_SYMBOL',
  );
  // Jest fails the file if it is given a hook after its tests have started.
  if (jestState) return globals[jestState].hasStarted ? undefined : globals.afterAll;
  return globals.__vitest_index__?.afterAll;
}

function conclude() {
  try {
    Watch.concludeRunning();
  } catch (failure) {
    // The review would only repeat this failure, or hide it behind another.
    reviewAndStop();
    throw failure;
  }
  // In a session, the runner's own process reviews all the files together.
  if (sessionFolder()) reviewAndStop();
  else review();
}

/** @param {() => void} action Fails the process if it throws. */
function judgeAtExit(action) {
  process.on('exit', () => {
    try {
      action();
    } catch (error) {
      show(/** @type {Error} */ (error).message);
      process.exitCode ||= 1;
    }
  });
}

function reviewAtEnd() {
  try {
    runnersAfterAll()?.(conclude);
  } catch {
    // Vitest has no current file, as in a global setup, and so the process's end will do.
  }
  judgeAtExit(conclude);
}

module.exports = { judge, judgeAtExit, review, reviewAtEnd };
