// A worker that owns `embee serve`, so that the testing thread can block until a reply comes.
// It answers each request exactly once: with the server's line, or with why there will be none.
'use strict';

const { spawn } = require('node:child_process');
const { createInterface } = require('node:readline');
const { workerData } = require('node:worker_threads');

/** @type {{ binary: string, port: import('node:worker_threads').MessagePort, answered: Int32Array }} */
const { binary, port, answered } = workerData;

const server = spawn(binary, ['serve']);
let errors = '';
let waiting = false;
/** @type {string | undefined} */
let ending;

/** @param {{ line: string } | { lost: string }} answer */
function respond(answer) {
  if (!waiting) return;
  waiting = false;
  port.postMessage(answer);
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
}

/** @param {string} reason */
function end(reason) {
  ending ??= reason;
  respond({ lost: ending });
}

server.on('error', (error) => end(`cannot start ${binary}: ${error.message}`));
server.on('close', () => end(`\`embee serve\` ended\n${errors}`.trim()));
server.stdin.on('error', () => server.kill('SIGKILL'));
server.stderr.on('data', (bytes) => (errors += bytes));
createInterface({ input: server.stdout }).on('line', (line) => respond({ line }));

// A request is its bytes, or null to end the server.
port.on('message', (/** @type {Uint8Array | null} */ request) => {
  waiting = true;
  if (ending) respond({ lost: ending });
  else if (request) server.stdin.write(request);
  else server.kill('SIGKILL');
});
