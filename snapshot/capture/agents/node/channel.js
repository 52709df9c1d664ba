// This thread's connection to the launcher, as `../README.md` lays it down.
// Once the launcher has gone, everything here does nothing.
'use strict';

// Taken now, because test suites replace them.
const { constants, existsSync, mkdirSync, openSync, closeSync, readFileSync, writeSync } = require('node:fs');
const { join } = require('node:path');

const IDS_PER_PROCESS = 1e10;
const LINE_FEED = 10;

/**
 * @typedef {object} Breakpoint
 * @property {number} number
 * @property {string} text
 * @property {'function' | 'class' | 'line'} kind
 * @property {'entry' | 'exit' | 'call'} when
 * @property {string} name Empty for a line.
 * @property {string} file Empty but for a line.
 * @property {number} line
 */

/**
 * @typedef {object} Request
 * @property {Breakpoint[]} breakpoints
 * @property {string[]} roots
 * @property {string[]} statics
 * @property {number} every
 * @property {number | null} max_hits
 * @property {number | null} max_objects
 * @property {boolean} redact
 * @property {{ owner: string | null, name: string }[]} calls
 * @property {boolean} [changes]
 * @property {boolean} [audit]
 */

/** @param {string} folder */
function claimNumber(folder) {
  for (let number = 0; ; number++) {
    try {
      mkdirSync(join(folder, `${number}.claim`));
      return number;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
    }
  }
}

/**
 * @param {string} folder
 * @param {number} number
 */
function openPipe(folder, number) {
  const path = join(folder, `${number}.pipe`);
  const clock = new Int32Array(new SharedArrayBuffer(4));
  while (!existsSync(path) && existsSync(folder)) Atomics.wait(clock, 0, 0, 2);
  // Without a reader this fails at once, where a blocking open would wait for ever.
  const probe = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
  try {
    return openSync(path, constants.O_WRONLY);
  } finally {
    closeSync(probe);
  }
}

/** Counts hits, and sends lines. */
class Channel {
  /** @type {number | undefined} */
  #pipe;

  /** @param {string} folder */
  constructor(folder) {
    /** @type {Request} */
    this.request = JSON.parse(readFileSync(join(folder, 'request.json'), 'utf8'));
    this.breakpoints = this.request.breakpoints.map((given, number) => ({
      ...given,
      number,
      name: given.name ?? '',
      file: given.file ?? '',
    }));
    this.hits = this.breakpoints.map(() => 0);
    const number = claimNumber(folder);
    this.firstId = number * IDS_PER_PROCESS + 1;
    this.#pipe = openPipe(folder, number);
    this.send({ started: process.pid });
  }

  /**
   * Counts a hit, and gives its number if it is to be dumped.
   * @param {Breakpoint} place
   */
  countHit(place) {
    const hit = (this.hits[place.number] ?? 0) + 1;
    this.hits[place.number] = hit;
    const dumps = hit / this.request.every;
    const wanted = Number.isInteger(dumps) && dumps <= (this.request.max_hits ?? Infinity);
    return wanted && this.#pipe !== undefined ? hit : undefined;
  }

  /**
   * Whether a breakpoint has given all the dumps that `max_hits` allows.
   * @param {Breakpoint} place
   */
  isSpent(place) {
    return (this.hits[place.number] ?? 0) >= this.request.every * (this.request.max_hits ?? Infinity);
  }

  /** @param {object} message A line that is no dump. */
  send(message) {
    this.#write(`${JSON.stringify(message)}\n`);
  }

  /**
   * Sends the line that `dump` writes, and gives its result unless it failed.
   * @template T
   * @param {Breakpoint} place
   * @param {(prefix: string, write: (bytes: Buffer) => void) => T} dump
   */
  sendDump(place, dump) {
    const prefix = `${place.number} `;
    let isInLine = false;
    try {
      return dump(prefix, (bytes) => {
        isInLine = bytes.at(-1) !== LINE_FEED;
        this.#write(bytes);
      });
    } catch (error) {
      this.#write(`${isInLine ? '' : prefix}!\n`);
      this.send({ warning: `the walk at \`${place.text}\` failed: ${error}` });
      return undefined;
    }
  }

  /** @param {string | Buffer} piece */
  #write(piece) {
    const bytes = typeof piece === 'string' ? Buffer.from(piece) : piece;
    try {
      for (let done = 0; done < bytes.length && this.#pipe !== undefined;) {
        done += writeSync(this.#pipe, bytes, done);
      }
    } catch (error) {
      // A stack that is nearly full says nothing about the launcher.
      if (error instanceof RangeError) throw error;
      this.#pipe = undefined;
    }
  }
}

/** Connects to the run that `EMBEE_CAPTURE` names, if it is still going. */
function connect() {
  const folder = process.env.EMBEE_CAPTURE;
  try {
    return folder ? new Channel(folder) : undefined;
  } catch {
    return undefined;
  }
}

module.exports = { Channel, connect };
