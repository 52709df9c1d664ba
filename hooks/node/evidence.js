// Lets the processes of one test session be reviewed together. Each writes down the checks that changed its own
// review, which are few. Repeating all of those in one server gives the review of the whole session.
'use strict';

const { spawnSync } = require('node:child_process');
const { appendFileSync, existsSync, readFileSync, readdirSync } = require('node:fs');
const { join } = require('node:path');
const { threadId } = require('node:worker_threads');
const { EmbeeError, findBinary } = require('./server.js');

/** The variable that names the session's folder. */
const SESSION = 'EMBEE_SESSION';

/** Nothing outside a session, or after its end. */
function sessionFolder() {
  const folder = process.env[SESSION];
  return folder && existsSync(folder) ? folder : undefined;
}

/**
 * @param {string} folder
 * @param {string} load The request that loads the specification.
 * @param {object} options Those of the `check` request.
 * @param {Buffer[]} dumps Whole ones.
 */
function keepCheck(folder, load, options, dumps) {
  const check = `${JSON.stringify({ op: 'check', handle: 0, ...options, save: folder })}\n${dumps.join('')}`;
  appendFileSync(join(folder, `${process.pid}-${threadId}.checks`), `${JSON.stringify({ load, check })}\n`);
}

/**
 * The review of each specification that any process used.
 * @param {string} folder
 * @returns {import('./server.js').Review[]}
 */
function reviewKept(folder) {
  /** @type {Map<string, Set<string>>} */
  const checksByLoad = new Map();
  for (const name of readdirSync(folder).filter((name) => name.endsWith('.checks'))) {
    // A process that was killed may have left half a line.
    for (const line of readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1)) {
      const { load, check } = JSON.parse(line);
      checksByLoad.set(load, (checksByLoad.get(load) ?? new Set()).add(check));
    }
  }
  return Array.from(checksByLoad, ([load, checks]) => {
    const input = `${load}\n${[...checks].join('')}{"op":"review","handle":0}\n`;
    const done = spawnSync(findBinary(), ['serve'], { input, encoding: 'utf8', maxBuffer: Infinity });
    if (done.status !== 0) throw new EmbeeError(`\`embee serve\` failed: ${done.error?.message ?? done.stderr}`);
    const replies = done.stdout.trimEnd().split('\n').map((line) => JSON.parse(line));
    const refusal = replies.find(({ ok }) => !ok);
    if (refusal) throw new EmbeeError(refusal.error);
    return replies.at(-1);
  });
}

module.exports = { SESSION, keepCheck, reviewKept, sessionFolder };
