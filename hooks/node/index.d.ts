/** The options of `embee check`. */
export interface SpecOptions {
  /** By default, the specification's name with `.toml`, if that exists. */
  mapping?: string | URL;
  preds?: string[];
  asserts?: string[];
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

/** Methods that are being watched. */
export interface Watch {
  /** How many calls were checked. */
  readonly checks: number;
  /** Puts the methods back. Throws if a check failed, even one that the program caught, or if there was none. */
  stop(): void;
}

/** Checks each outermost call of the classes' public methods, and each contract on their methods. */
export function watch(
  spec: Spec | string | URL,
  ...classes: (abstract new (...args: never[]) => unknown)[]
): Watch;
