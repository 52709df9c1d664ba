// The Node capture agent, which `--require` starts in each process and worker.
'use strict';

const { isMainThread, parentPort } = require('node:worker_threads');
const { connect } = require('./channel.js');
const { hookContexts, hookModules } = require('./loaders.js');
const { Rewriter, WATCHER } = require('./rewrite.js');
const { Watcher } = require('./watcher.js');

// The thread that runs module hooks is the only one with no port to its parent.
const channel = isMainThread || parentPort ? connect() : undefined;

if (channel) {
  const watcher = new Watcher(channel);
  const rewriter = new Rewriter(channel);
  /** @param {object} context */
  const prepare = (context) => void Reflect.defineProperty(context, WATCHER, { value: watcher });
  prepare(globalThis);
  hookModules(rewriter);
  hookContexts(rewriter, prepare);
  process.on('exit', () => watcher.finish());
}
