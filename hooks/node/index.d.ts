/** The options of `embee check`. */
export interface SpecOptions {
  /** By default, the specification's name with `.toml`, if that exists. */
  mapping?: string | URL;
  preds?: string[];
  asserts?: string[];
  /** Fails on what is otherwise a warning, such as a fact that no check tested. */
  strict?: boolean;
  /** Seconds after which a check fails: by default `EMBEE_TIMEOUT` or 60, and null for no limit. */
  timeout?: number | null;
}

/** The outcome of a check. */
export interface Result {
  verdict: 'conforms' | 'violation' | 'undecided' | 'error';
  /** The explanation, with the command that replays the check. Empty for `conforms`. */
  text: string;
  /** The JSON report. */
  report?: Record<string, unknown>;
  /** The file in which the dump of a failing object was saved. */
  saved?: string;
}

/** An Alloy specification. Its files are read when it is first used. */
export class Spec {
  constructor(path: string | URL, options?: SpecOptions);
  /** Checks a file or a folder of dumps. */
  check(path: string | URL): Result;
}

/** A state was not shown to conform. */
export class ConformanceError extends Error {
  private constructor();
  readonly result: Result;
}

/** No check could be made: the specification is bad, or `embee` is missing, dead or hung. */
export class EmbeeError extends Error {}

/** Throws a `ConformanceError` unless all that is reachable from `object` conforms. */
export function assertConforms(spec: Spec | string | URL, object: unknown): void;

/**
 * From now on, an instance of the class or of a subclass is dumped as what the adapter gives for it: a plain object
 * for its fields, a collection for its content, or any other value in its place. The result takes the adapter away.
 */
export function adapt<T>(type: { prototype: T }, adapter: (instance: T) => unknown): () => void;

/**
 * Judges all the checks so far together, and throws a `ConformanceError` if they fail. It reports signatures that
 * never matched and facts that were never tested. This happens by itself when a test file or the process ends,
 * or with `embee/session`, when the whole run does.
 */
export function review(): void;

/** Methods that are being watched. */
export interface Watch {
  /** How many calls were checked. */
  readonly checks: number;
  /** How often each method was called, and why any other cannot be watched. */
  readonly account: { hit: Record<string, number>; unwatchable: Record<string, string> };
  /**
   * Puts the methods back, and checks the instances that have changed since their last check. Throws if any check
   * failed, even one that the program caught, or if there was none.
   */
  stop(): void;
}

/** Checks each outermost call of the classes' constructors and public methods, and each contract on their methods. */
export function watch(
  spec: Spec | string | URL,
  ...classes: (abstract new (...args: never[]) => unknown)[]
): Watch;
