// What a breakpoint stood for: the methods that were hit, those never hit, and those that cannot be watched.
'use strict';

class Account {
  /** @type {Map<string, number>} */
  #hit = new Map();
  /** @type {Map<string, string>} */
  #unwatchable = new Map();

  /**
   * @param {string} method
   * @param {number} calls
   */
  count(method, calls) {
    this.#hit.set(method, (this.#hit.get(method) ?? 0) + calls);
  }

  /**
   * @param {string} method
   * @param {string} reason
   */
  cannotWatch(method, reason) {
    this.#unwatchable.set(method, reason);
  }

  summary() {
    // A constructor may be given up for lost just before it turns out to be watched.
    const unwatchable = [...this.#unwatchable].filter(([method]) => !this.#hit.has(method));
    return { hit: Object.fromEntries(this.#hit), unwatchable: Object.fromEntries(unwatchable) };
  }
}

module.exports = { Account };
