// One call of a watched function. Each call has an object of its own, so entries and exits pair up
// under recursion, exceptions and `await`. Rewritten code and wrappers both report to it.
'use strict';

/**
 * What one breakpoint wants to hear about a call.
 * @typedef {object} Listener
 * @property {() => void} [resume] The call starts or goes on running.
 * @property {() => void} [suspend] It stops running, at an `await`, a `yield` or its end.
 * @property {(event: 'exit' | 'throw', outcome: unknown) => void} leave
 */

class Call {
  /** @type {Listener[]} */
  listeners = [];
  #running = false;
  /** @type {'exit' | 'throw'} */
  #event = 'exit';
  /** @type {unknown} */
  #outcome;

  /** @param {unknown} result */
  give(result) {
    this.#outcome = result;
    return result;
  }

  /** @param {unknown} exception */
  fail(exception) {
    this.#event = 'throw';
    this.#outcome = exception;
  }

  /** @param {unknown} [value] */
  resume(value) {
    if (!this.#running) for (const listener of this.listeners) listener.resume?.();
    this.#running = true;
    return value;
  }

  /** @param {unknown} [value] */
  suspend(value) {
    if (this.#running) for (const listener of this.listeners) listener.suspend?.();
    this.#running = false;
    return value;
  }

  /**
   * A resource for `using`. Resources are disposed of in reverse order, so one that resumes is declared
   * before an `await using`, and one that suspends after it.
   * @param {'resume' | 'suspend'} step
   */
  onDisposal(step) {
    return { [/** @type {any} */ (Symbol).dispose]: () => void this[step]() };
  }

  /** In the hook a listener throws when its check fails. The others must still hear of the end. */
  leave() {
    this.suspend();
    const failures = [];
    for (const listener of this.listeners.splice(0)) {
      try {
        listener.leave(this.#event, this.#outcome);
      } catch (failure) {
        failures.push(failure);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}

module.exports = { Call };
