// The last look, however an instance or its process comes to its end.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project } = require('./support.cjs');

const BAG = 'class Bag { items = []; size = 0; copy() { return new Bag(); } }';
const WATCH = 'bag.als --break Bag.*';

test('an instance that is changed and dropped gets its last look, and can still be collected', (context) => {
  const main = `${BAG}
    const make = () => Object.assign(new Bag().copy(), { size: Number(process.argv[2]) });
    const reference = new WeakRef(make());
    setImmediate(() => {
      require('v8').setFlagsFromString('--expose-gc');
      (globalThis.gc ?? require('vm').runInNewContext('gc'))();
      console.log(reference.deref() ? 'alive' : 'collected');
    });`;
  const project = new Project(context, { 'main.js': main });
  assert.match(project.check(0, WATCH, 'node main.js 0'), /collected/);
  assert.match(project.check(0, WATCH, 'node --expose-gc main.js 0'), /collected/);
  assert.match(project.check(1, WATCH, 'node --expose-gc main.js 1'), /Counted/);
});

test('dropped instances do not fill the memory, and a changed one among them is found', (context) => {
  const main = `class Bag { items = []; size = 0; }
    class Sack extends Bag { constructor() { super(); const filling = new Array(1e6).fill(0); this.keep = () => filling; } }
    for (let count = 0; count < 40; count++) new Sack().size = count === 3 ? 1 : 0;
    console.log('done');`;
  const output = new Project(context, { 'main.js': main }).check(1, WATCH, 'node --max-old-space-size=150 main.js');
  assert.match(output, /done[^]*Counted|Counted[^]*done/);
});

test('a worker gets its last look when it is terminated, or its parent ends', (context) => {
  const project = new Project(context, {
    'worker.js': `${BAG} const { parentPort, workerData } = require('worker_threads');
      new Bag().size = workerData;
      parentPort.on('message', () => {}).postMessage('ready');`,
    'main.js': `const worker = new (require('worker_threads').Worker)('./worker.js', { workerData: +process.argv[2] });
      worker.on('message', () => (process.argv[3] ? process.exit() : worker.terminate()));`,
  });
  project.check(0, WATCH, 'node main.js 0');
  assert.match(project.check(1, WATCH, 'node main.js 1'), /Counted/);
  assert.match(project.check(1, WATCH, 'node main.js 1 exit'), /Counted/);
});

test('a process that is killed before its last look keeps the run from conforming', (context) => {
  const project = new Project(context, {
    'child.js': `${BAG} new Bag().copy(); process.kill(process.pid, 'SIGKILL');`,
    'main.js': "require('child_process').spawnSync(process.execPath, ['child.js']);",
  });
  assert.match(project.check(2, WATCH, 'node main.js'), /killed before the last look/);
  assert.match(project.check(0, 'bag.als --break Bag.copy', 'node main.js'), /1 impossible to watch/);
});
