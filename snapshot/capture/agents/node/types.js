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
  /** By name, as JSON. Classes of one name share an entry. @type {Map<string, Entry>} */
  #entries = new Map();
  /** Those with an instance behind a proxy that may supply any property. @type {Set<string>} */
  #intercepted = new Set();
  #statics;

  /** @param {string[][]} statics The static fields that the mapping names, each as its name and perhaps its class. */
  constructor(statics) {
    this.#statics = statics;
  }

  /**
   * Notes a class, and gives the values of its static fields if they are new.
   * @param {Shape} shape
   * @param {Iterable<string>} getters
   * @param {boolean} withStatics
   * @returns {unknown[]}
   */
  add(shape, getters, withStatics) {
    const known = this.#entries.get(shape.name);
    const entry = known ?? {
      supers: shape.supers,
      statics: new Map(withStatics ? this.#staticsOf(shape) : []),
      getters: new Set(),
    };
    for (const name of getters) entry.getters.add(name);
    this.#entries.set(shape.name, entry);
    return known ? [] : [...entry.statics.values()];
  }

  /** @param {Shape} shape */
  addIntercepted(shape) {
    this.#intercepted.add(shape.name);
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
    out.text('}');
  }

  /**
   * @param {Shape} shape
   * @returns {[string, unknown][]}
   */
  #staticsOf({ classes, constructors }) {
    return this.#statics.flatMap(([field, owner]) => {
      if (owner !== undefined && !classes.includes(owner)) return [];
      const found = constructors.map((of) => Reflect.getOwnPropertyDescriptor(of, field)).find(Boolean);
      return found?.enumerable && 'value' in found ? [[field, found.value]] : [];
    });
  }
}

module.exports = { Types };
