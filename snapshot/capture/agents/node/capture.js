// The recorder of a capture: it sends each state to the launcher.
'use strict';

const { isMainThread, threadId } = require('node:worker_threads');
const { Call } = require('./call.js');
const { Dumper } = require('./dumper.js');
const { unproxied } = require('./proxies.js');
const { originalPosition } = require('./source-maps.js');
const { programFrames } = require('./stack.js');
const { ownValue } = require('./values.js');
const { Watcher, read } = require('./watcher.js');

/** @typedef {import('./channel.js').Breakpoint} Breakpoint */
/** @typedef {import('./watcher.js').Recorder} Recorder */

/**
 * @param {unknown} owner
 * @param {string} name
 */
function member(owner, name) {
  const object = unproxied(owner);
  if (!Object.hasOwn(object, name)) throw new ReferenceError(name);
  return ownValue(object, name);
}

/**
 * The frame that called the watched function.
 * @param {string} event
 * @param {boolean} isWrapped If so, that function has no frame of its own.
 */
function callerFrame(event, isWrapped) {
  if (event === 'end') return undefined;
  if (isWrapped) return programFrames(1)[0];
  const { enter, reach } = Watcher.prototype;
  return programFrames(2, event === 'entry' ? enter : event === 'line' ? reach : Call.prototype.leave)[1];
}

/** @implements {Recorder} */
class Capture {
  #channel;
  #nextCall;
  #owe;
  /** The breakpoints that have given a dump. @type {Set<Breakpoint>} */
  #dumped = new Set();
  /** For each `--root`, whether any dump had it; empty before the first. @type {Map<string, boolean>} */
  #rootsFound = new Map();

  /**
   * @param {import('./channel.js').Channel} channel
   * @param {() => string | undefined} runningTest
   * @param {() => void} owe Hears that the thread must not end without `finish`.
   */
  constructor(channel, runningTest, owe) {
    const { firstId, request } = channel;
    const { statics, calls, redact, changes, audit } = request;
    this.#channel = channel;
    this.runningTest = runningTest;
    this.#nextCall = firstId;
    this.#owe = owe;
    const maxObjects = request.max_objects ?? Infinity;
    this.dumper = new Dumper({ maxObjects, firstId, statics, calls, redact, changes, audit }, (forget) =>
      channel.send({ forget }),
    );
  }

  /** @param {Breakpoint} place */
  found(place) {
    this.#channel.send({ found: place.number });
  }

  /** @param {Breakpoint} place */
  count(place) {
    const hit = this.#channel.countHit(place);
    return hit ? { hit, call: place.when === 'call' ? this.#nextCall++ : undefined } : undefined;
  }

  /**
   * `--every` and `--max-hits` are there to limit the dumps, so they limit the last look too.
   * @param {Breakpoint} place
   */
  lastLook(place) {
    if (place.when === 'entry' || this.#channel.isSpent(place)) return 'none';
    return this.#channel.request.every > 1 ? 'dumped' : 'all';
  }

  /** @type {Recorder['record']} */
  record(place, { header, roots, globals, options, invocation }) {
    if (!this.#dumped.has(place)) {
      this.#dumped.add(place);
      this.#channel.send({ pending: place.number });
      this.#owe();
    }
    const named = this.#channel.request.roots.flatMap((name, index) => {
      const [start] = read(name, globals[index]);
      const root = read(name, start && (() => name.split('.').slice(1).reduce(member, start[1])));
      this.#rootsFound.set(name, this.#rootsFound.get(name) || root.length > 0);
      return root;
    });
    const frame = callerFrame(header.event, invocation?.isWrapped ?? false);
    const context = {
      caller: frame && originalPosition(frame),
      test: header.event === 'end' ? header.test : this.runningTest(),
      thread: isMainThread ? 'main' : `worker-${threadId}`,
    };
    return this.#channel.sendDump(place, (prefix, write) =>
      this.dumper.dump(prefix, { ...header, ...context }, new Map([...named, ...roots]), write, options),
    );
  }

  /**
   * Reports as the thread ends.
   * @param {import('./points.js').CallPoint[]} points
   */
  finish(points) {
    this.#channel.send({ hits: this.#channel.hits });
    for (const { place, account } of points) {
      if (place.kind !== 'line')
        this.#channel.send({ account: { breakpoint: place.number, ...account.summary() } });
    }
    for (const [name, found] of this.#rootsFound) {
      if (!found)
        this.#channel.send({ error: `--root ${name}: the watched code can see no variable of that name` });
    }
  }
}

module.exports = { Capture };
