// Follows child processes and workers. They find the agent through two environment variables, so those are
// put back into an environment that lacks them. A command that drops them out of our reach is reported.
'use strict';

const childProcess = require('node:child_process');
const { basename } = require('node:path');
const threads = require('node:worker_threads');

/** @typedef {Record<string, string | undefined>} Environment */

/** A shell command that starts by setting the variable, as many npm scripts do. */
const LEADING_ASSIGNMENT = /^(\s*(?:export\s+)?(?:\w+=[^\s'"]*\s+)*NODE_OPTIONS=)/;
const DROPS_AGENT = new RegExp(
  [
    String.raw`\benv\s+(?:-i|--ignore-environment|-)\s`,
    String.raw`(?:\s-u\s*|--unset=|\bunset\s[\w\s]*)(?:NODE_OPTIONS|EMBEE_CAPTURE)`,
    // cross-env is itself a Node program, and so is followed.
    String.raw`(?<!cross-env\s[^;&|]*)\bNODE_OPTIONS=(?![^;&|]*\$\{?NODE_OPTIONS)`,
  ].join('|'),
);
const MAY_RUN_NODE =
  /\b(?:node|nodejs|npm|npx|yarn|pnpm|tsx|jest|vitest|mocha)\b|\.[cm]?[jt]s\b|NODE_OPTIONS/;

/**
 * @param {string} preload The agent's entry point.
 * @param {import('./workers.js').Workers} workers
 * @param {(reason: string) => void} escaped
 */
function followChildren(preload, workers, escaped) {
  const { EMBEE_CAPTURE } = process.env;
  const option = `--require "${preload.replace(/[\\"]/g, '\\$&')}"`;

  /**
   * @param {Environment} given
   * @returns {Environment | undefined} Nothing if the environment is right as it is.
   */
  const repaired = (given) => {
    const hasOption = String(given.NODE_OPTIONS).includes(option);
    // Another folder belongs to a capture inside this one.
    if (given.EMBEE_CAPTURE && (hasOption || given.EMBEE_CAPTURE !== EMBEE_CAPTURE)) return undefined;
    const NODE_OPTIONS = hasOption ? given.NODE_OPTIONS : `${option} ${given.NODE_OPTIONS ?? ''}`.trim();
    return { ...given, EMBEE_CAPTURE, NODE_OPTIONS };
  };

  /** @param {string} command */
  const shellCommand = (command) => {
    const kept = command.replace(LEADING_ASSIGNMENT, (start) => `${start}"$NODE_OPTIONS "`);
    examine(kept);
    return kept;
  };

  /** @param {string} command Not quoted in the reason, because it may hold secrets. */
  const examine = (command) => {
    if (DROPS_AGENT.test(command) && MAY_RUN_NODE.test(command)) {
      escaped(
        'a child process was started by a command that replaces NODE_OPTIONS or clears the environment',
      );
    }
  };

  /**
   * @param {unknown} file
   * @param {any[]} args
   */
  const commandArguments = (file, args) => {
    const program = basename(String(file));
    if (program === 'env') examine(`env ${args.join(' ')}`);
    if (!/^(?:ba|da|z|k)?sh$/.test(program)) return args;
    return args.map((arg, index) => (args[index - 1] === '-c' ? shellCommand(String(arg)) : arg));
  };

  const prototype = /** @type {any} */ (childProcess.ChildProcess.prototype);
  const { spawn } = prototype;
  /** @param {{ file: string, args?: string[], envPairs?: string[] }} options */
  prototype.spawn = function (options) {
    const pairs = options.envPairs?.map((pair) => /^([^=]*)=?([^]*)/.exec(pair)?.slice(1) ?? []);
    const env = pairs && repaired(Object.fromEntries(pairs));
    if (env) options.envPairs = Object.entries(env).map((pair) => pair.join('='));
    if (options.args) options.args = commandArguments(options.file, options.args);
    return spawn.call(this, options);
  };

  for (const name of /** @type {const} */ (['spawnSync', 'execFileSync', 'execSync'])) {
    const original = /** @type {Function} */ (childProcess[name]);
    /** @type {(file: any, ...rest: any[]) => unknown} */
    const followed = (file, ...rest) => {
      const args = rest.find(Array.isArray) ?? [];
      const given = rest.find((part) => part && typeof part === 'object' && part !== args) ?? {};
      const env = repaired(given.env ?? process.env);
      const options = env ? { ...given, env } : given;
      if (typeof file !== 'string') return original(file, ...rest);
      if (name === 'execSync') return original(shellCommand(file), options);
      if (given.shell) return original(shellCommand([file, ...args].join(' ')), [], options);
      return original(file, commandArguments(file, args), options);
    };
    Object.assign(childProcess, { [name]: followed });
  }

  const Worker = new Proxy(threads.Worker, {
    construct(target, [file, options = {}], derived) {
      const env = options.env === threads.SHARE_ENV ? undefined : repaired(options.env ?? process.env);
      return workers.start(() => Reflect.construct(target, [file, env ? { ...options, env } : options], derived));
    },
  });
  Object.assign(threads, { Worker });
}

module.exports = { followChildren };
