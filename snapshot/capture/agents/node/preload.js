// The Node capture agent, which `--require` starts in each process and worker.
'use strict';

const { syncBuiltinESMExports } = require('node:module');
const { isMainThread, parentPort } = require('node:worker_threads');
const { connect } = require('./channel.js');

/**
 * Runs an action after the program's own `exit` listeners, which may still call watched methods.
 * @param {() => void} action May be run twice.
 */
function atExit(action) {
  const internals = /** @type {any} */ (process);
  const { emit, reallyExit } = internals;
  internals.emit = function (/** @type {unknown[]} */ ...given) {
    try {
      return emit.apply(this, given);
    } finally {
      if (given[0] === 'exit' && internals._exiting) action();
    }
  };
  // A listener may itself call `process.exit`, and then `emit` never returns.
  internals.reallyExit = (/** @type {unknown[]} */ ...given) => {
    action();
    return reallyExit.apply(process, given);
  };
}

/** @param {import('./channel.js').Channel} channel */
function start(channel) {
  const { audit } = require('./audit.js');
  const { Capture } = require('./capture.js');
  const { followChildren } = require('./children.js');
  const { WATCHER } = require('./insertions.js');
  const { hasInspector } = require('./inspector.js');
  const { hookContexts, hookModules } = require('./loaders.js');
  const { Rewriter } = require('./rewrite.js');
  const { RunningTest } = require('./running-test.js');
  const { Vitest } = require('./vitest.js');
  const { Watcher } = require('./watcher.js');
  const { Workers } = require('./workers.js');

  const runningTest = new RunningTest();
  const capture = new Capture(
    channel,
    () => runningTest.title(vitest.worker),
    () => workers.owe(),
  );
  const watcher = new Watcher(channel.breakpoints, capture);
  const rewriter = new Rewriter(channel);
  let hasFinished = false;
  const finish = () => {
    if (hasFinished) return;
    hasFinished = true;
    workers.finishChildren();
    watcher.lastLook();
    if (hasInspector()) audit(channel, rewriter.seen);
    capture.finish(watcher.points);
    workers.noteFinished();
  };
  const workers = new Workers(finish);
  const vitest = new Vitest(finish);
  /** @param {object} context */
  const prepare = (context) => {
    Reflect.defineProperty(context, WATCHER, { value: watcher });
    if (globalThis.gc) Reflect.set(context, 'gc', globalThis.gc);
    vitest.enter(context);
    runningTest.enter(context);
  };

  prepare(globalThis);
  hookModules(rewriter);
  /** @type {(source: string, name: string) => string} */
  const compiling = (source, name) => {
    runningTest.findRunner();
    return vitest.compiling(source, name);
  };
  hookContexts(rewriter, prepare, compiling, (gc) => watcher.collector(gc));
  followChildren(__filename, workers, (escaped) => channel.send({ escaped }));
  syncBuiltinESMExports();
  atExit(finish);
}

// The thread that runs module hooks is the only one with no port to its parent.
if (isMainThread || parentPort) {
  const channel = connect();
  if (channel) start(channel);
} else {
  require('./loaders.js').protectHookThread();
}
