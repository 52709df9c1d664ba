// Decides how each state is sent: as a whole dump, as a new base, or as a change to one. `../README.md` has the
// format. A shadow pays only if it is used again, so a receiver gets one when it has been seen a few times.
'use strict';

const { setTimeout } = require('node:timers');
const { isModuleNamespaceObject, isProxy } = require('node:util').types;
const { isObject, ownValue } = require('./values.js');
const { Walker } = require('./walker.js');

/** @typedef {import('./shadow.js').Shadow} Shadow */
/** @typedef {(bytes: Buffer) => void} Write Must copy the bytes if it keeps them. */

/**
 * A hash of all that the root `this` reached. After a change it is filled in later, if that has then not changed.
 * @typedef {{ hash?: string }} Fingerprint
 */

/**
 * What the entry of a call leaves for its exit: the objects of its dump, or the track whose base has them.
 * @typedef {object[] | Track} Held
 */

/**
 * @typedef {object} Options
 * @property {boolean} [opensCall] If so, the result's `held` must be given to the exit's dump, or to `abandon`.
 * @property {Held} [held]
 * @property {boolean} [fingerprint]
 * @property {boolean} [isWhole] Whether the line must stand alone.
 */

/**
 * @typedef {object} Dumped
 * @property {Held} held
 * @property {Fingerprint} [fingerprint]
 * @property {(objects: Map<object, unknown>) => void} strikeOff Deletes the objects that the dump has. It must be
 *   called before the next dump.
 */

const MOST_TRACKS = 16;
const MOST_BASES = 64;
/** A receiver's first dumps are whole. */
const FIRST_WAIT = 2;
/** A shadow that ends before it has served this many changes was not worth making. */
const FEWEST_CHANGES = 4;
/** A `Map` takes only some millions of keys. */
const MOST_OBJECTS = 1 << 23;
/** A new receiver may take over one of the latest shadows, if that is of some size and it reaches most of it. */
const SHARING = { tracks: 2, fewestObjects: 32, probes: 24 };
const IDLE_MS = 500;

/** The dumps of one receiver. */
class Track {
  /** @type {{ number: number, shadow: Shadow } | undefined} */
  base;
  /** How many whole dumps will follow the next base that is wasted. */
  penalty = FIRST_WAIT;
  /** The fingerprint that is still to be filled in. @type {{ of: unknown, change: number, result: Fingerprint } | undefined} */
  owed;

  /**
   * @param {unknown} subject
   * @param {number} wait How many whole dumps come before the next base.
   */
  constructor(subject, wait) {
    this.subject = subject;
    this.wait = wait;
  }
}

/**
 * Whether some roots reach most of a shadow, as another node of the same document does, or a new wrapper around one.
 * This is only a guess: a change is right whichever shadow it uses.
 * @param {unknown[]} roots
 * @param {Shadow} shadow
 */
function reachesMostOf(roots, shadow) {
  if (shadow.size < SHARING.fewestObjects) return false;
  const near = roots.filter(isObject);
  for (let index = 0; index < Math.min(near.length, SHARING.probes); index++) {
    const object = near[index];
    if (
      shadow.has(object) ||
      isProxy(object) ||
      ArrayBuffer.isView(object) ||
      isModuleNamespaceObject(object)
    )
      continue;
    const keys = Array.isArray(object) ? [0] : Object.keys(object).slice(0, SHARING.probes);
    near.push(...keys.map((key) => ownValue(object, key)).filter(isObject));
  }
  let missing = shadow.size / 2;
  shadow.forEachReached(near, () => --missing <= 0);
  return missing <= 0;
}

/**
 * The start of a line, up to the comma after its header.
 * @param {string} start
 * @param {object} header
 */
function headOf(start, header) {
  const members = JSON.stringify(header).slice(1, -1);
  return members ? `${start},${members},` : `${start},`;
}

class Dumper {
  /** The least recent comes first. The track of a call in progress is not here, so nothing else can use it. @type {Track[]} */
  #tracks = [];
  /** The track that has each base. @type {Map<number, Track>} */
  #owners = new Map();
  /** The number of walks when the timer was set; absent while none is. @type {number | undefined} */
  #walksAtTimer;
  /** Whether the last whole dump had mostly the objects of the one before, whatever their receivers were. */
  #isRepeating = false;
  #forget;
  #isAudited;
  #maySendChanges;

  /**
   * @param {import('./walker.js').Options & { changes?: boolean, audit?: boolean }} options
   * @param {(base: number) => void} forget Tells the receiver that a base is of no more use.
   */
  constructor(options, forget) {
    this.walker = new Walker(options);
    this.#forget = forget;
    this.#isAudited = options.audit ?? false;
    // A program that collects the garbage itself is testing what stays alive.
    this.#maySendChanges = (options.changes ?? false) && !globalThis.gc;
  }

  /**
   * Writes the line of a state. If that fails, there are no more bases.
   * @param {string} prefix What the line starts with.
   * @param {{ at?: string }} header
   * @param {Map<string, unknown>} roots
   * @param {Write} write
   * @param {Options} [options]
   * @returns {Dumped}
   */
  dump(prefix, header, roots, write, options = {}) {
    try {
      return this.#dump(prefix, header, roots, write, options);
    } catch (error) {
      this.reset();
      throw error;
    }
  }

  /**
   * Ends a call whose entry was never sent.
   * @param {Held | undefined} held
   */
  abandon(held) {
    if (held instanceof Track) this.#dropBase(held);
  }

  /** Lets go of all the program's objects, but those of the calls in progress. */
  release() {
    for (const track of this.#tracks.splice(0)) this.#retire(track);
  }

  /** Notes that the receiver has lost all the bases. */
  reset() {
    this.#tracks = [];
    this.#owners.clear();
  }

  /** @type {Dumper['dump']} */
  #dump(prefix, header, roots, write, { opensCall = false, held, fingerprint = false, isWhole = false } = {}) {
    const isExit = held instanceof Track;
    const mayTrack = this.#maySendChanges && !held && !isWhole && this.walker.runsNoProgramCode;
    const track = isExit ? held : mayTrack ? this.#take(roots.get('this') ?? header.at, roots) : undefined;
    const before = track?.base?.shadow;
    const entryRoots = before?.roots ?? [];
    /** The objects of the call's entry. */
    const heldObjects = () => {
      if (!isExit) return held ?? [];
      /** @type {object[]} */
      const objects = [];
      before?.forEachReached(entryRoots, (object) => void objects.push(object));
      return objects;
    };
    /** @type {(start: string, options: import('./walker.js').WalkOptions) => import('./walker.js').Walked} */
    const writeWhole = (start, options) => {
      write(Buffer.from(headOf(start, header)));
      const walked = this.walker.walk(roots, write, options);
      write(Buffer.from('}\n'));
      return walked;
    };

    const audited = this.#isAudited ? heldObjects() : undefined;
    const dumped = track && this.#change(track, prefix, header, roots, write, { isExit, fingerprint });
    if (dumped && audited) writeWhole('= {"embee":1', { held: audited });
    if (dumped) {
      if (!opensCall) this.#putBack(track);
      return dumped;
    }

    const base = track && this.#renew(track, !isExit);
    const start = `${prefix}{"embee":1${base ? `,"base":${base.number}` : ''}`;
    const walked = writeWhole(start, { held: heldObjects(), fingerprint, shadow: base?.shadow });
    const { objects, reachable, repeated, hash } = walked;
    const suitsShadow = !walked.typesDependOnReach && reachable <= MOST_OBJECTS;
    this.#isRepeating = suitsShadow && !base && repeated >= Math.max(reachable / 2, SHARING.fewestObjects);
    if (track && !suitsShadow) {
      this.#dropBase(track);
      track.wait = FIRST_WAIT;
    }
    if (track && !(opensCall && track.base)) this.#putBack(track);
    return {
      held: track?.base ? track : objects,
      fingerprint: { hash },
      strikeOff(wanted) {
        for (let index = 0; index < reachable && wanted.size > 0; index++) wanted.delete(objects[index]);
      },
    };
  }

  /**
   * Writes a change, if the track has a base that can take it.
   * @param {Track} track
   * @param {string} prefix
   * @param {object} header
   * @param {Map<string, unknown>} roots
   * @param {Write} write
   * @param {{ isExit: boolean, fingerprint: boolean }} options
   * @returns {Dumped | undefined}
   */
  #change(track, prefix, header, roots, write, { isExit, fingerprint }) {
    if (!this.#hasBase(track)) return undefined;
    const { number, shadow } = track.base;
    if (!this.walker.runsNoProgramCode || shadow.size > MOST_OBJECTS || (!isExit && shadow.sweep()))
      return undefined;
    if (!this.walker.change(shadow, headOf(`${prefix}{"change":${number}`, header), roots, write))
      return undefined;
    /** @type {Fingerprint} */
    const result = {};
    if (fingerprint) track.owed = { of: roots.get('this'), change: shadow.changes, result };
    return {
      held: track,
      fingerprint: result,
      strikeOff(wanted) {
        if (wanted.size < shadow.size && ![...wanted.keys()].some((object) => shadow.has(object))) return;
        shadow.forEachReached(shadow.roots, (object) => wanted.delete(object) && wanted.size === 0);
      },
    };
  }

  /**
   * Takes the track for a state out of the list.
   * @param {unknown} subject The receiver, or else the name of the function.
   * @param {Map<string, unknown>} roots
   */
  #take(subject, roots) {
    const tracks = this.#tracks;
    let track = tracks.findLast((candidate) => candidate.subject === subject);
    if (!track?.base) {
      const latest = tracks.filter(({ base }) => base).slice(-SHARING.tracks);
      track = latest.findLast(({ base }) => base && reachesMostOf([...roots.values()], base.shadow)) ?? track;
    }
    if (!track) return new Track(subject, this.#isRepeating ? 0 : FIRST_WAIT);
    if (tracks.includes(track)) tracks.splice(tracks.indexOf(track), 1);
    track.subject = subject;
    return track;
  }

  /** @param {Track} track */
  #putBack(track) {
    this.#tracks.push(track);
    if (this.#tracks.length > MOST_TRACKS) this.#retire(/** @type {Track} */ (this.#tracks.shift()));
    if (this.#walksAtTimer === undefined) this.#releaseWhenIdle();
  }

  /**
   * Gives a track an empty base if that is wanted and due, and otherwise leaves it with none.
   * @param {Track} track
   * @param {boolean} isWanted
   */
  #renew(track, isWanted) {
    const { base } = track;
    if (base) {
      const wasWasted = base.shadow.changes < FEWEST_CHANGES;
      track.wait = wasWasted ? track.penalty : 0;
      track.penalty = wasWasted ? 2 * track.penalty : FIRST_WAIT;
    }
    // The receiver takes a base most cheaply in place of a similar one.
    let number = this.#hasBase(track) ? track.base.number : 0;
    while ((this.#owners.get(number) ?? track) !== track) number++;
    if (!isWanted || track.wait-- > 0 || number === MOST_BASES) return void this.#dropBase(track);
    this.#owners.set(number, track);
    track.owed = undefined;
    return (track.base = { number, shadow: this.walker.newShadow() });
  }

  /**
   * @param {Track} track
   * @returns {track is Track & { base: {} }} False also if the receiver has lost it.
   */
  #hasBase(track) {
    return !!track.base && this.#owners.get(track.base.number) === track;
  }

  /** @param {Track} track */
  #dropBase(track) {
    if (this.#hasBase(track)) {
      this.#owners.delete(track.base.number);
      this.#forget(track.base.number);
    }
    track.base = undefined;
    track.owed = undefined;
  }

  /**
   * Ends a track. Its last fingerprint can be taken now if nothing that it stands for has changed.
   * @param {Track} track
   */
  #retire(track) {
    const { base, owed } = track;
    if (base && owed && this.walker.runsNoProgramCode && base.shadow.isUnchangedSince(owed.of, owed.change))
      owed.result.hash = this.walker.walk(new Map([['this', owed.of]]), () => {}, { fingerprint: true }).hash;
    this.#dropBase(track);
  }

  #releaseWhenIdle() {
    this.#walksAtTimer = this.walker.walks;
    setTimeout(() => {
      if (this.walker.walks !== this.#walksAtTimer) return this.#releaseWhenIdle();
      this.#walksAtTimer = undefined;
      return this.release();
    }, IDLE_MS).unref();
  }
}

module.exports = { Dumper, Track };
