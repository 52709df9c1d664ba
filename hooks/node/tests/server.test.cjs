'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');

const CHECK = `
  const { assertConforms } = require('embee');
  const { STACK, Stack } = require('./subjects.cjs');
  for (const value of [1, 2]) assertConforms(STACK, new Stack().push(value));`;

function isRunning(pid) {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim();
  return state !== '' && !state.startsWith('Z');
}

/** Runs the check against a shell command for a server, of which exactly one must start and end. */
async function run(context, server, timeout = '60') {
  const folder = mkdtempSync(join(tmpdir(), 'embee test '));
  context.after(() => rmSync(folder, { recursive: true }));
  const [binary, pids] = [join(folder, 'server'), join(folder, 'pids')];
  writeFileSync(binary, `#!/bin/sh\necho $$ >> '${pids}'\n${server}\n`, { mode: 0o755 });
  const options = {
    cwd: __dirname,
    env: { ...process.env, EMBEE_BIN: binary, EMBEE_TIMEOUT: timeout },
    encoding: 'utf8',
    timeout: 60_000,
  };
  const done = spawnSync(process.execPath, ['-e', CHECK], options);
  const started = readFileSync(pids, 'utf8').trim().split('\n');
  for (let tries = 0; tries < 100 && started.some(isRunning); tries++) await sleep(50);
  assert.deepEqual(started.map(isRunning), [false]);
  return done;
}

for (const [server, message] of [
  ['read line; echo out of memory >&2', /ended\nout of memory/],
  ['exec sleep 600', /no answer in 3 s/],
  ['read line; echo nonsense; exec sleep 600', /no reply/],
]) {
  test(`the check fails with the server \`${server}\``, async (context) => {
    const { status, stderr } = await run(context, server, '0.5');
    assert.equal(status, 1);
    assert.match(stderr, message);
  });
}

test('one server serves every check, and goes with its client', async (context) => {
  const { status, stderr } = await run(context, `exec '${process.env.EMBEE_BIN}' serve`);
  assert.deepEqual([status, stderr], [0, '']);
});
