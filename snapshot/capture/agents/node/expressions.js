// The half of the parser that reads expressions, functions and classes. `parser.js` says what it is for.
'use strict';

const { Tokens } = require('./tokens.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

const PREFIXES = new Set('! ~ + - ++ -- typeof void delete'.split(' '));
const INFIXES = new Set(
  '+ - * / % ** << >> >>> < > <= >= == != === !== & | ^ && || ?? in instanceof'.split(' '),
);
const ASSIGNMENTS = new Set('= += -= *= /= %= **= <<= >>= >>>= &= |= ^= &&= ||= ??='.split(' '));
/** The punctuators with which an operand can start, apart from the prefix operators. */
const OPENERS = new Set('( [ { ` / /='.split(' '));
/** After one of these, `get`, `async` or `static` was a member's name and not its modifier. */
const AFTER_NAME = new Set('( = ; } , :'.split(' '));

/** @abstract */
class Expressions extends Tokens {
  /** Whether `await` and `yield` are operators here. Outside functions, a module may have `await`. */
  context = { async: true, generator: false };

  /**
   * A block of statements, which the subclass reads.
   * @abstract
   * @returns {Syntax}
   */
  block() {
    return this.fail();
  }

  /**
   * A node that ends with the last token that was consumed.
   * @param {string} type
   * @param {number} start
   * @param {object} [members]
   * @returns {Syntax}
   */
  node(type, start, members) {
    return { type, start, end: this.consumed, ...members };
  }

  /** @returns {Syntax} */
  expression() {
    const first = this.assignment();
    if (!this.at(',')) return first;
    const expressions = [first];
    while (this.eat(',')) expressions.push(this.assignment());
    return this.node('SequenceExpression', first.start, { expressions });
  }

  /**
   * An expression with no comma at its top.
   * @returns {Syntax}
   */
  assignment() {
    const { start } = this.token;
    if (this.context.generator && this.eat('yield')) {
      const hasArgument = !this.token.startsLine && (this.eat('*') || this.#startsOperand(this.token));
      return this.node('YieldExpression', start, { argument: hasArgument ? this.assignment() : null });
    }
    const left = this.#operations();
    if (left.type === 'ArrowFunctionExpression') return left;
    if (this.eat('?')) {
      const consequent = this.assignment();
      this.expect(':');
      return this.node('ConditionalExpression', start, {
        test: left,
        consequent,
        alternate: this.assignment(),
      });
    }
    if (!ASSIGNMENTS.has(this.token.text)) return left;
    return this.node('AssignmentExpression', start, {
      left,
      operator: this.next().text,
      right: this.assignment(),
    });
  }

  /**
   * A name, a literal, or something in brackets. The target of a declaration is read by this too.
   * @returns {Syntax}
   */
  primary() {
    const { kind, text, start } = this.token;
    if (this.atFunction()) return this.function('FunctionExpression');
    if (text === 'class') return this.class('ClassExpression');
    if (text === '`') return this.#template();
    if (text === '/' || text === '/=') {
      this.regularExpression();
      return this.node('Literal', start);
    }
    if (this.eat('(')) return this.node('ParenthesizedExpression', start, { items: this.#list(')') });
    if (this.eat('[')) return this.node('ArrayExpression', start, { elements: this.#list(']') });
    if (this.eat('{')) return this.#object(start);
    if (kind === 'punctuator') this.fail();
    this.next();
    if (kind === 'literal') return this.node('Literal', start, { value: text.replace(/^['"]|['"]$/g, '') });
    if (text === 'new' && !this.at('.'))
      return this.node('NewExpression', start, { call: this.#subscripts() });
    return text === 'this'
      ? this.node('ThisExpression', start)
      : this.node('Identifier', start, { name: text });
  }

  atFunction() {
    const after = this.at('async') ? this.peek() : undefined;
    return after ? after.text === 'function' && !after.startsLine : this.at('function');
  }

  /** @param {string} type */
  function(type) {
    const { start } = this.token;
    const async = this.eat('async');
    this.expect('function');
    const generator = this.eat('*');
    const id = this.at('(') ? null : this.#name();
    return this.node(type, start, { id, ...this.#signatureAndBody({ async, generator }) });
  }

  /** @param {string} type */
  class(type) {
    const { start } = this.next();
    const id = this.at('{') || this.at('extends') ? null : this.#name();
    const superClass = this.eat('extends') ? this.#subscripts() : null;
    const open = this.token.start;
    const members = [];
    this.expect('{');
    while (!this.eat('}')) if (!this.eat(';')) members.push(this.#classMember());
    return this.node(type, start, { id, superClass, body: this.node('ClassBody', open, { body: members }) });
  }

  /** @param {import('./tokens.js').Token} token */
  #startsOperand({ kind, text }) {
    if (kind === 'punctuator') return OPENERS.has(text) || PREFIXES.has(text);
    return kind !== 'end' && !INFIXES.has(text);
  }

  /** Operands with operators between them, as a flat list: precedence changes no place that we edit. */
  #operations() {
    const first = this.#unary();
    if (!INFIXES.has(this.token.text) || first.type === 'ArrowFunctionExpression') return first;
    const operands = [first];
    while (INFIXES.has(this.token.text) && this.next()) operands.push(this.#unary());
    return this.node('BinaryExpression', first.start, { operands });
  }

  /** @returns {Syntax} */
  #unary() {
    const { text, start } = this.token;
    const awaits = text === 'await' && this.context.async && this.#startsOperand(this.peek());
    if (awaits || PREFIXES.has(text)) {
      this.next();
      return this.node(awaits ? 'AwaitExpression' : 'UnaryExpression', start, { argument: this.#unary() });
    }
    const operand = this.#subscripts();
    if (
      this.at('=>') ||
      (operand.name === 'async' && this.token.kind === 'name' && this.peek().text === '=>')
    ) {
      return this.#arrow(operand);
    }
    const isUpdate = !this.token.startsLine && (this.eat('++') || this.eat('--'));
    return isUpdate ? this.node('UnaryExpression', start, { argument: operand }) : operand;
  }

  /**
   * A primary expression with its members and calls.
   * @returns {Syntax}
   */
  #subscripts() {
    let object = this.primary();
    for (const { start } = object; ;) {
      const isOptional = this.eat('?.');
      if (this.eat('(')) {
        object = this.node('CallExpression', start, { callee: object, arguments: this.#list(')') });
      } else if (this.eat('[')) {
        const property = this.expression();
        this.expect(']');
        object = this.node('MemberExpression', start, { object, property, computed: true });
      } else if (isOptional || this.eat('.')) {
        object = this.node('MemberExpression', start, { object, property: this.#name(), computed: false });
      } else if (this.at('`')) {
        object = this.node('TaggedTemplateExpression', start, { tag: object, quasi: this.#template() });
      } else {
        return object;
      }
    }
  }

  /** @param {Syntax} head What was read as an expression before the arrow came: `x`, `(x)`, `async(x)` or `async`. */
  #arrow(head) {
    const async = head.type === 'CallExpression' || !this.at('=>');
    const params = head.items ?? head.arguments ?? [async ? this.#name() : head];
    this.expect('=>');
    const expression = !this.at('{');
    const body = this.#within({ async, generator: false }, () =>
      expression ? this.assignment() : this.block(),
    );
    return this.node('ArrowFunctionExpression', head.start, {
      params,
      body,
      async,
      generator: false,
      expression,
    });
  }

  /**
   * @template T
   * @param {Expressions['context']} context
   * @param {() => T} read
   */
  #within(context, read) {
    const outer = this.context;
    this.context = context;
    const result = read();
    this.context = outer;
    return result;
  }

  /** @param {Expressions['context']} context */
  #signatureAndBody(context) {
    this.expect('(');
    return this.#within(context, () => ({ params: this.#list(')'), body: this.block(), ...context }));
  }

  #name() {
    if (this.token.kind !== 'name') this.fail();
    const { start, text } = this.next();
    return this.node('Identifier', start, { name: text });
  }

  /**
   * Arguments, parameters or items, up to and including the closing bracket. An array's holes are left out.
   * @param {string} close
   */
  #list(close) {
    const items = [];
    while (!this.eat(close)) {
      if (this.eat(',')) continue;
      items.push(this.at('...') ? this.#spread() : this.assignment());
      if (!this.at(close)) this.expect(',');
    }
    return items;
  }

  #spread() {
    return this.node('SpreadElement', this.next().start, { argument: this.assignment() });
  }

  #template() {
    const { start } = this.token;
    const expressions = [];
    while (this.templateText()) {
      expressions.push(this.expression());
      if (!this.at('}')) this.fail();
    }
    return this.node('TemplateLiteral', start, { expressions });
  }

  /**
   * Consumes a word such as `get`, unless it is the member's name.
   * @param {string} word
   */
  #modifier(word) {
    if (!this.at(word)) return false;
    const after = this.peek();
    const isField = after.startsLine && (word === 'async' || (word !== 'static' && after.text === '*'));
    return !AFTER_NAME.has(after.text) && !isField && this.eat(word);
  }

  /** The start of a member of an object or a class. It has a `value` if it is a method or an accessor. */
  #member() {
    const async = this.#modifier('async');
    const generator = this.eat('*');
    const kind = ['get', 'set'].find((word) => this.#modifier(word)) ?? 'method';
    const computed = this.eat('[');
    const key = computed ? this.assignment() : this.token.kind === 'literal' ? this.primary() : this.#name();
    if (computed) this.expect(']');
    const { start } = this.token;
    const value = this.at('(')
      ? this.node('FunctionExpression', start, this.#signatureAndBody({ async, generator }))
      : null;
    return { kind, computed, key, value };
  }

  /** @param {number} start */
  #object(start) {
    const properties = [];
    while (!this.eat('}')) {
      properties.push(this.at('...') ? this.#spread() : this.#property());
      if (!this.at('}')) this.expect(',');
    }
    return this.node('ObjectExpression', start, { properties });
  }

  #property() {
    const { start } = this.token;
    const member = this.#member();
    if (!member.value && this.eat(':')) member.value = this.assignment();
    else if (!member.value && this.eat('=')) {
      const assignment = { left: member.key, operator: '=', right: this.assignment() };
      member.value = this.node('AssignmentExpression', start, assignment);
    }
    return this.node('Property', start, { ...member, value: member.value ?? member.key });
  }

  #classMember() {
    const { start } = this.token;
    const plain = { async: false, generator: false };
    const isStatic = this.#modifier('static');
    if (isStatic && this.at('{')) {
      return this.node('StaticBlock', start, { body: this.#within(plain, () => this.block()).body });
    }
    const member = { ...this.#member(), static: isStatic };
    if (member.value) {
      const constructs =
        !isStatic && !member.computed && (member.key.name ?? member.key.value) === 'constructor';
      return this.node('MethodDefinition', start, {
        ...member,
        kind: constructs ? 'constructor' : member.kind,
      });
    }
    if (this.eat('=')) member.value = this.#within(plain, () => this.assignment());
    this.endStatement();
    return this.node('PropertyDefinition', start, member);
  }
}

module.exports = { Expressions };
