// Source maps, so that breakpoints and reports use the lines that the user wrote.
'use strict';

const { readFileSync } = require('node:fs');
const { SourceMap, findSourceMap } = require('node:module');
const path = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');

// In two pieces, so that no tool takes it for this file's own comment.
const COMMENT = '//# source' + 'MappingURL=';
const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** @param {string} name A path or a `file:` URL. */
function asPath(name) {
  return name.startsWith('file:') ? fileURLToPath(name) : name;
}

/** Turns offsets in a text into lines and columns, both counted from 0. */
class Lines {
  #starts;

  /** @param {string} text */
  constructor(text) {
    this.#starts = [
      0,
      ...Array.from(text.matchAll(/\r\n?|[\n\u2028\u2029]/g), (match) => match.index + match[0].length),
    ];
  }

  /** @param {number} offset */
  locate(offset) {
    let [line, after] = [0, this.#starts.length];
    while (after - line > 1) {
      const middle = (line + after) >> 1;
      if (this.#starts[middle] <= offset) line = middle;
      else after = middle;
    }
    return { line, column: offset - this.#starts[line] };
  }

  /**
   * @param {number} line
   * @param {number} column
   */
  offsetOf(line, column) {
    return this.#starts[line] + column;
  }
}

/**
 * The address in a text's source map comment, and where it starts.
 * @param {string} source
 */
function mapAddress(source) {
  const comment = source.lastIndexOf(COMMENT);
  if (comment < 0 || /[^\s;]/.test(source[comment - 1] ?? '')) return undefined;
  const start = comment + COMMENT.length;
  return { start, url: /^\S*/.exec(source.slice(start))?.[0] ?? '' };
}

/** @param {object} map */
function inlineAddress(map) {
  return `data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString('base64')}`;
}

/**
 * @param {string} source
 * @param {object} map
 */
function withInlineMap(source, map) {
  return `${source}\n${COMMENT}${inlineAddress(map)}`;
}

/**
 * Splits the first number, which is the step to its column, from a segment of a map.
 * @param {string} segment
 * @returns {[number, string]}
 */
function takeStep(segment) {
  let [value, length, digit] = [0, 0, 32];
  for (; digit & 32 && length < segment.length; length++) {
    digit = BASE64.indexOf(segment[length]);
    value += (digit & 31) * 32 ** length;
  }
  return [value & 1 ? -(value >> 1) : value >> 1, segment.slice(length)];
}

/** @param {number} step */
function stepText(step) {
  let text = '';
  for (let rest = step < 0 ? 1 - 2 * step : 2 * step; rest > 0 || !text; rest >>= 5) {
    text += BASE64[(rest & 31) | (rest > 31 ? 32 : 0)];
  }
  return text;
}

/**
 * One line of a map's `mappings`, after text has been inserted into that line.
 * @param {string} segments
 * @param {{ column: number, length: number }[]} insertions In order.
 */
function shiftedLine(segments, insertions) {
  let [column, next] = [0, 0];
  /** @param {string} segment */
  const shift = (segment) => {
    const [step, rest] = takeStep(segment);
    let added = 0;
    column += step;
    while (next < insertions.length && insertions[next].column <= column) added += insertions[next++].length;
    return stepText(step + added) + rest;
  };
  return segments && segments.split(',').map(shift).join(',');
}

/** The source map of a compiled file. */
class Origin {
  #payload;
  /** @type {SourceMap | undefined} */
  #map;

  /**
   * @param {any} payload
   * @param {string} folder Where its relative names start.
   */
  constructor(payload, folder) {
    /** @type {string[]} */
    this.sources = (payload.sources ?? []).map((/** @type {string | null} */ name) =>
      path.resolve(folder, asPath(payload.sourceRoot ?? ''), asPath(name ?? '')),
    );
    this.#payload = {
      ...payload,
      sourceRoot: '',
      sources: this.sources.map((file) => pathToFileURL(file).href),
    };
  }

  /**
   * @param {string | undefined} url From the file's comment.
   * @param {string} file
   * @returns {Origin | undefined} Nothing if there is no map that can be read.
   */
  static read(url, file) {
    try {
      const [, encoding, data] = /^data:([^,]*),(.*)/.exec(url ?? '') ?? [];
      const mapFile = data ? file : url && fileURLToPath(new URL(url, pathToFileURL(file)));
      if (!mapFile) return undefined;
      const inline = encoding?.endsWith('base64')
        ? Buffer.from(data, 'base64').toString()
        : data && decodeURIComponent(data);
      return new Origin(JSON.parse(inline ?? readFileSync(mapFile, 'utf8')), path.dirname(mapFile));
    } catch {
      return undefined;
    }
  }

  /**
   * The file and the line, counted from 1, from which a place in the compiled text comes.
   * @param {{ line: number, column: number }} place
   */
  find({ line, column }) {
    this.#map ??= new SourceMap(this.#payload);
    const entry = /** @type {Partial<import('node:module').SourceMapping>} */ (
      this.#map.findEntry(line, column)
    );
    if (entry.generatedLine !== line || !entry.originalSource) return undefined;
    return { file: asPath(entry.originalSource), line: (entry.originalLine ?? 0) + 1 };
  }

  /**
   * The address of this map as it is after some insertions. A compiler may put a whole file on one line,
   * so without this every position after an insertion would lead to a wrong line.
   * @param {{ line: number, column: number, length: number }[]} insertions In order.
   */
  shifted(insertions) {
    const lines = String(this.#payload.mappings ?? '').split(';');
    /** @type {Map<number, typeof insertions>} */
    const byLine = new Map();
    for (const insertion of insertions) {
      if (!byLine.get(insertion.line)?.push(insertion)) byLine.set(insertion.line, [insertion]);
    }
    for (const [line, inLine] of byLine) if (lines[line]) lines[line] = shiftedLine(lines[line], inLine);
    return inlineAddress({ ...this.#payload, mappings: lines.join(';') });
  }
}

/** The address of each loaded file's map, until it is needed. @type {Map<string, string | Origin | undefined>} */
const origins = new Map();

/**
 * @param {string} file
 * @param {string} source The text that will run.
 */
function rememberMap(file, source) {
  origins.set(file, mapAddress(source)?.url);
}

/**
 * The map of a file that was loaded on the thread of the module hooks.
 * @param {string} name
 */
function mapFromElsewhere(name) {
  const file = asPath(name);
  try {
    const payload = findSourceMap(name)?.payload;
    return payload ? new Origin(payload, path.dirname(file)) : mapAddress(readFileSync(file, 'utf8'))?.url;
  } catch {
    return undefined;
  }
}

/**
 * `file:line` of a stack frame, as the user wrote it.
 * @param {NodeJS.CallSite} frame
 */
function originalPosition(frame) {
  const name = frame.getFileName() ?? '';
  const file = asPath(name);
  const known = origins.has(file) ? origins.get(file) : mapFromElsewhere(name);
  const origin = typeof known === 'string' ? Origin.read(known, file) : known;
  origins.set(file, origin);
  const line = frame.getLineNumber() ?? 1;
  const found = origin?.find({ line: line - 1, column: (frame.getColumnNumber() ?? 1) - 1 }) ?? {
    file,
    line,
  };
  return `${path.basename(found.file)}:${found.line}`;
}

module.exports = { Lines, Origin, asPath, mapAddress, originalPosition, rememberMap, withInlineMap };
