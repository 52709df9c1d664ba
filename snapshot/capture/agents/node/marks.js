// Attaches a note to an object in a way that the program cannot see and that keeps nothing alive.
// A `WeakMap` would do the same, but V8's crawl past two million entries; a private field does not.
'use strict';

/** Makes `new` yield an existing object, to which a subclass then adds its private fields. */
class Adopter {
  /** @param {object} object */
  constructor(object) {
    return object;
  }
}

/**
 * A new table of notes, independent of all others.
 * @template T
 * @returns {{ get(object: object): T | undefined, set(object: object, note: T): void }}
 */
function createMarks() {
  /** For objects that may refuse new fields. @type {WeakMap<object, T>} */
  const sealed = new WeakMap();

  return class Mark extends Adopter {
    /** @type {T | undefined} */
    #note;

    /** @param {object} object */
    static get(object) {
      return #note in object ? object.#note : sealed.get(object);
    }

    /**
     * @param {object} object
     * @param {T} note
     */
    static set(object, note) {
      try {
        new Mark(object).#note = note;
      } catch {
        sealed.set(object, note);
      }
    }
  };
}

module.exports = { createMarks };
