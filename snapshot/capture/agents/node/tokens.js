// Splits JavaScript into tokens, one at a time. Only the parser knows whether a `/` starts a regular
// expression, or whether a `}` resumes a template, so it asks for those two itself.
'use strict';

const SPACE = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const LINE_BREAK = /[\n\r\u2028\u2029]/;
const NAME = /#?(?:[\p{ID_Start}$_]|\\u\{?\w+\}?)(?:[\p{ID_Continue}$\u200c\u200d]+|\\u(?:\{\w+\})?)*/uy;
const NUMBER = /0[box][\da-f_]+n?|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?[\d_]+)?n?/iy;
const STRING = /"[^"\\\n]*(?:\\\r?[^][^"\\\n]*)*"|'[^'\\\n]*(?:\\\r?[^][^'\\\n]*)*'/y;
const PUNCTUATOR =
  /[{}()[\];,:~`]|\.\.\.|\.|=>|\?\.(?!\d)|\+\+|--|[=!]==?|(?:>>>?|<<|\*\*|&&|\|\||\?\?|[-+*/%&|^<>])=?|[=!?]/y;
const REGULAR_EXPRESSION = /\/(?:[^\\/[\n]|\\.|\[(?:[^\\\]\n]|\\.)*\])+\/\w*/y;
const TEMPLATE_TEXT = /[^`\\$]*(?:(?:\\[^]|\$(?!\{))[^`\\$]*)*(?:`|\$\{)/y;

/** @type {[Token['kind'], RegExp][]} In this order, so that `.5` is a number. */
const KINDS = [
  ['name', NAME],
  ['literal', NUMBER],
  ['punctuator', PUNCTUATOR],
  ['literal', STRING],
];

/**
 * @typedef {object} Token
 * @property {'name' | 'literal' | 'punctuator' | 'end'} kind A keyword and a `#private` name are names.
 * @property {string} text
 * @property {number} start
 * @property {number} end
 * @property {boolean} startsLine Whether a line break lies between it and the token before.
 */

class Tokens {
  #source;
  /** Where the last token that was consumed ends. */
  consumed = 0;

  /** @param {string} source */
  constructor(source) {
    this.#source = source;
    /** The next token to consume. */
    this.token = this.#scan(/^\ufeff?#!.*/.exec(source)?.[0].length ?? 0);
  }

  /** Consumes a token. */
  next() {
    const { token } = this;
    if (token.kind === 'end') this.fail();
    this.#moveTo(token.end);
    return token;
  }

  /**
   * The token after another, which must not be the start of a regular expression or of a template.
   * @param {Token} token
   */
  peek(token = this.token) {
    return this.#scan(token.end);
  }

  /** @param {string} text */
  at(text) {
    return this.token.text === text;
  }

  /**
   * Consumes the token if it has this text.
   * @param {string} text
   */
  eat(text) {
    const found = this.at(text);
    if (found) this.next();
    return found;
  }

  /** @param {string} text */
  expect(text) {
    if (!this.eat(text)) this.fail();
  }

  /** Whether a statement may end here, by a semicolon or by the rules that insert one. */
  atStatementEnd() {
    return this.at(';') || this.at('}') || this.token.startsLine || this.token.kind === 'end';
  }

  endStatement() {
    if (!this.atStatementEnd()) this.fail();
    this.eat(';');
  }

  /** Consumes the regular expression that starts at the present `/` or `/=`. */
  regularExpression() {
    this.#moveTo(this.#match(REGULAR_EXPRESSION, this.token.start) || this.fail());
  }

  /** Consumes the present backquote or `}` and the text after it, and says whether a `${` ended that. */
  templateText() {
    const end = this.#match(TEMPLATE_TEXT, this.token.end) || this.fail();
    this.#moveTo(end);
    return this.#source[end - 1] === '{';
  }

  /**
   * @param {number} position
   * @returns {never}
   */
  fail(position = this.token.start) {
    const line = this.#source.slice(0, position).split('\n').length;
    const text = JSON.stringify(this.#source.slice(position, position + 12));
    throw new SyntaxError(`unexpected ${position < this.#source.length ? text : 'end'} on line ${line}`);
  }

  /** @param {number} position */
  #moveTo(position) {
    this.consumed = position;
    this.token = this.#scan(position);
  }

  /**
   * Where a pattern's match at a position ends, or 0 if there is none.
   * @param {RegExp} pattern
   * @param {number} position
   */
  #match(pattern, position) {
    pattern.lastIndex = position;
    return pattern.test(this.#source) ? pattern.lastIndex : 0;
  }

  /**
   * @param {number} from
   * @returns {Token}
   */
  #scan(from) {
    const source = this.#source;
    let start = from;
    for (let end = from; (end = this.#match(SPACE, end));) start = end;
    const startsLine = start > from && LINE_BREAK.test(source.slice(from, start));
    if (start >= source.length) return { kind: 'end', text: '', start, end: start, startsLine };
    for (const [kind, pattern] of KINDS) {
      const end = this.#match(pattern, start);
      if (end) return { kind, text: source.slice(start, end), start, end, startsLine };
    }
    return this.fail(start);
  }
}

module.exports = { Tokens };
