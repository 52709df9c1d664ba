// The `types` member of one dump: what is known of each class that the walk has met.
'use strict';

/** @typedef {import('./shapes.js').Shape} Shape */

/**
 * @typedef {object} Entry
 * @property {string} supers The inside of a JSON array.
 * @property {Map<string, unknown>} statics
 * @property {Set<string>} getters
 */

class Types {
  /** Whether an entry would be different if only some of the objects that were met were in the dump. */
  dependOnReach = false;
  /** By name, as JSON. Classes of one name share an entry. @type {Map<string, Entry>} */
  #entries = new Map();
  /** Those with an instance behind a proxy that may supply any property. @type {Set<string>} */
  #intercepted = new Set();
  /** The program's classes whose instances are written as plain values. @type {Set<string>} */
  inline = new Set();

  /**
   * Notes a class, and gives the values of its static fields if they are new.
   * @param {Shape} shape
   * @param {Set<string>} getters
   * @param {[string, unknown][]} statics
   * @returns {unknown[]}
   */
  add({ name, supers }, getters, statics) {
    const known = this.#entries.get(name);
    if (!known) {
      this.#entries.set(name, { supers, statics: new Map(statics), getters: new Set(getters) });
      return statics.map(([, value]) => value);
    }
    const { size } = known.getters;
    for (const getter of getters) known.getters.add(getter);
    this.dependOnReach ||=
      known.supers !== supers ||
      known.statics.size + statics.length > 0 ||
      known.getters.size !== Math.min(size, getters.size);
    return [];
  }

  /**
   * @param {Shape} shape One that has been added.
   * @param {[string, unknown][]} statics
   */
  setStatics({ name }, statics) {
    Object.assign(this.#entries.get(name) ?? {}, { statics: new Map(statics) });
  }

  /** @param {Shape} shape */
  addIntercepted(shape) {
    this.#intercepted.add(shape.name);
    this.dependOnReach = true;
  }

  /**
   * @param {import('./output.js').Output} out
   * @param {(values: Map<string, unknown>) => void} writeNamed
   */
  write(out, writeNamed) {
    let separator = '';
    out.text(',"types":{');
    for (const [name, { supers, statics, getters }] of this.#entries) {
      const computed = this.#intercepted.has(name) || (getters.size > 0 && JSON.stringify([...getters]));
      if (!supers && !computed && statics.size === 0) continue;
      out.text(`${separator}${name}:{"supers":[${supers}]`);
      separator = ',';
      if (computed) out.text(`,"computed":${computed}`);
      if (statics.size > 0) {
        out.text(',"statics":');
        writeNamed(statics);
      }
      out.text('}');
    }
    for (const name of this.inline) {
      if (this.#entries.has(name)) continue;
      // No object keeps such a class in the dump that a change stands for.
      out.text(`${separator}${name}:{"inline":true,"always":true}`);
      separator = ',';
    }
    out.text('}');
  }
}

/**
 * A class's static fields, as far as the mapping names them.
 * @param {Shape} shape
 * @param {string[][]} wanted Each is a field's name, and perhaps its class.
 * @returns {[string, unknown][]}
 */
function staticsOf({ classes, constructors }, wanted) {
  return wanted.flatMap(([field, owner]) => {
    if (owner !== undefined && !classes.includes(owner)) return [];
    const found = constructors.map((of) => Reflect.getOwnPropertyDescriptor(of, field)).find(Boolean);
    return found?.enumerable && 'value' in found ? [[field, found.value]] : [];
  });
}

module.exports = { Types, staticsOf };
