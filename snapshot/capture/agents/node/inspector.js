// Node's inspector, used inside the process. It opens no port, and it answers before a request returns.
'use strict';

const { runInThisContext } = require('node:vm');

const SLOT = Symbol.for('embee.inspected');
const EXCHANGE = `globalThis[Symbol.for('${SLOT.description}')]`;

/** A session of the inspector. The breakpoints that it sets end with it. */
class Inspector {
  #session = new (require('node:inspector').Session)();
  /** Jest runs the hook in a context of its own, which the inspector must be told. @type {number | undefined} */
  #contextId;

  constructor() {
    this.#session.connect();
    if (runInThisContext('globalThis') === globalThis) return;
    this.exposing({}, () => {
      const ids = this.listing('Runtime', 'executionContextCreated', (events) =>
        events.map(({ context }) => context.id),
      );
      const probe = { expression: `typeof ${EXCHANGE}`, silent: true };
      this.#contextId = ids.findLast(
        (contextId) => this.ask('Runtime.evaluate', { ...probe, contextId }).result.value === 'object',
      );
    });
  }

  /**
   * @param {string} method
   * @param {object} [parameters]
   * @returns {any}
   */
  ask(method, parameters = {}) {
    /** @type {[Error | null, unknown]} */
    let answer = [new Error(`the inspector did not answer ${method}`), undefined];
    this.#session.post(method, parameters, (error, result) => {
      answer = [error, result];
    });
    if (answer[0]) throw answer[0];
    return answer[1];
  }

  /**
   * Enables a domain for the time of an action, which gets the events that tell what exists already.
   * @template T
   * @param {'Runtime' | 'Debugger'} domain
   * @param {string} event
   * @param {(events: any[]) => T} action
   */
  listing(domain, event, action) {
    /** @type {unknown[]} */
    const events = [];
    this.#session.on(`${domain}.${event}`, ({ params }) => events.push(params));
    try {
      this.ask(`${domain}.enable`);
      return action([...events]);
    } finally {
      this.#session.removeAllListeners(`${domain}.${event}`);
      this.ask(`${domain}.disable`);
    }
  }

  /**
   * Shows an object to the inspector for the time of an action. This takes about half a millisecond.
   * @template T
   * @param {object} object
   * @param {(remote: () => any, fetch: (remotes: object[]) => any[]) => T} action Gets what gives the
   *   inspector's description of the object, and what turns such descriptions back into values.
   */
  exposing(object, action) {
    const exchange = [object];
    const objectGroup = 'embee';
    /** @param {string} expression */
    const evaluate = (expression) =>
      this.ask('Runtime.evaluate', { expression, objectGroup, contextId: this.#contextId }).result;
    /** @param {object[]} remotes */
    const fetch = (remotes) => {
      const functionDeclaration = 'function (...values) { this.push(...values); }';
      const { objectId } = evaluate(EXCHANGE);
      this.ask('Runtime.callFunctionOn', { objectId, functionDeclaration, arguments: remotes });
      return exchange.splice(1);
    };
    Object.defineProperty(globalThis, SLOT, { value: exchange, configurable: true });
    try {
      return action(() => evaluate(`${EXCHANGE}[0]`), fetch);
    } finally {
      Reflect.deleteProperty(globalThis, SLOT);
      this.ask('Runtime.releaseObjectGroup', { objectGroup });
    }
  }

  close() {
    this.#session.disconnect();
  }
}

/** @type {Inspector | undefined} */
let shared;

/** The session for questions that leave nothing behind. */
function inspector() {
  return (shared ??= new Inspector());
}

/** A build of Node may lack the inspector, and so does the process that only starts the others under `node --test`. */
function hasInspector() {
  try {
    inspector();
    return true;
  } catch {
    return false;
  }
}

module.exports = { Inspector, hasInspector, inspector };
