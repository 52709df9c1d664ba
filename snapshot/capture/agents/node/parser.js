// Parses scripts and modules, to find the places at which the rewriter inserts text.
//
// Why a parser of our own: Node offers none, and the agent can install nothing in the program. One in the
// launcher would not serve the test hook, which has no launcher, and would cost a round trip for each file.
// The inspector's breakpoints cost 0.1 to 1.4 ms a hit and miss exits by an exception. Wrapping functions
// at run time cannot reach plain functions, lines or the moments at which a call is suspended.
//
// It stays small because V8 judges the program: this never has to reject a mistake. The tree is ESTree's,
// with three shortcuts. Patterns are read as the expressions that they look like, so `...rest` is a
// `SpreadElement` and `x = 1` an `AssignmentExpression`. Operators have no precedence. And `new a.b(c)`
// holds the call `a.b(c)`. A test compares every function, class and statement with acorn's, on real packages.
'use strict';

const { Expressions } = require('./expressions.js');

/** @typedef {import('./syntax.js').Syntax} Syntax */

class Parser extends Expressions {
  program() {
    return this.node('Program', 0, { body: this.#statements(() => this.token.kind === 'end') });
  }

  /** @override */
  block() {
    const { start } = this.token;
    this.expect('{');
    return this.node('BlockStatement', start, { body: this.#statements(() => this.eat('}')) });
  }

  /** @param {() => boolean} isDone */
  #statements(isDone) {
    const statements = [];
    let inPrologue = true;
    while (!isDone()) {
      inPrologue &&= /^['"]/.test(this.token.text);
      const statement = this.#statement();
      inPrologue &&= statement.expression.type === 'Literal';
      if (inPrologue) statement.directive = true;
      statements.push(statement);
    }
    return statements;
  }

  /** @returns {Syntax} */
  #statement() {
    const { start, text } = this.token;
    if (text === '{') return this.block();
    if (text === 'class') return this.class('ClassDeclaration');
    if (this.atFunction()) return this.function('FunctionDeclaration');
    if (this.#atDeclaration()) return this.#ended('VariableDeclaration', start, this.#declaration());
    if (text === 'import' && !['(', '.'].includes(this.peek().text)) {
      return this.#moduleClause('ImportDeclaration', start);
    }
    const compound = this.#keywordStatement(start);
    if (compound) return compound;
    const expression = this.expression();
    return expression.type === 'Identifier' && this.eat(':')
      ? this.node('LabeledStatement', start, { body: this.#statement() })
      : this.#ended('ExpressionStatement', start, { expression });
  }

  /** @param {number} start */
  #keywordStatement(start) {
    if (this.eat(';')) return this.node('EmptyStatement', start);
    if (this.eat('if')) {
      const parts = { test: this.#head(), consequent: this.#statement() };
      return this.node('IfStatement', start, {
        ...parts,
        alternate: this.eat('else') ? this.#statement() : null,
      });
    }
    if (this.eat('return')) {
      return this.#ended('ReturnStatement', start, {
        argument: this.atStatementEnd() ? null : this.expression(),
      });
    }
    if (this.eat('throw')) return this.#ended('ThrowStatement', start, { argument: this.expression() });
    if (this.eat('debugger')) return this.#ended('DebuggerStatement', start);
    if (this.at('break') || this.at('continue')) {
      const type = this.next().text === 'break' ? 'BreakStatement' : 'ContinueStatement';
      if (!this.atStatementEnd()) this.next();
      return this.#ended(type, start);
    }
    if (this.at('while') || this.at('with')) {
      const type = this.next().text === 'while' ? 'WhileStatement' : 'WithStatement';
      return this.node(type, start, { test: this.#head(), body: this.#statement() });
    }
    if (this.eat('do')) {
      const body = this.#statement();
      this.expect('while');
      const test = this.#head();
      this.eat(';');
      return this.node('DoWhileStatement', start, { body, test });
    }
    if (this.eat('for')) return this.#for(start);
    if (this.eat('try')) return this.#try(start);
    if (this.eat('switch')) return this.#switch(start);
    return this.eat('export') ? this.#export(start) : undefined;
  }

  /**
   * A statement that ends with a semicolon, written or implied.
   * @param {string} type
   * @param {number} start
   * @param {object} [members]
   */
  #ended(type, start, members) {
    this.endStatement();
    return this.node(type, start, members);
  }

  /** The expression in the parentheses after `if`, `while` and the like. */
  #head() {
    this.expect('(');
    const expression = this.expression();
    this.expect(')');
    return expression;
  }

  /** `let` and `using` may also be the names of variables, so the next token decides. */
  #atDeclaration() {
    let { token } = this;
    if (token.text === 'var' || token.text === 'const') return true;
    if (token.text === 'await') token = this.peek();
    if (token.text !== 'let' && token.text !== 'using') return false;
    const { kind, text, startsLine } = this.peek(token);
    const isName = kind === 'name' && text !== 'in' && text !== 'instanceof';
    return token.text === 'let'
      ? isName || text === '[' || text === '{'
      : isName && text !== 'of' && !startsLine;
  }

  #declaration() {
    const kind = (this.eat('await') ? 'await ' : '') + this.next().text;
    const declarations = [];
    do {
      const id = this.primary();
      const init = this.eat('=') ? this.assignment() : null;
      declarations.push(this.node('VariableDeclarator', id.start, { id, init }));
    } while (this.eat(','));
    return { kind, declarations };
  }

  /** @param {number} start */
  #for(start) {
    const awaits = this.eat('await');
    this.expect('(');
    /** @param {string} close */
    const upTo = (close) => {
      const expression = this.at(close) ? null : this.expression();
      this.expect(close);
      return expression;
    };
    let first = null;
    if (this.#atDeclaration())
      first = this.node('VariableDeclaration', this.token.start, this.#declaration());
    else if (!this.at(';')) first = this.expression();
    if (this.eat(';')) {
      const head = { init: first, test: upTo(';'), update: upTo(')') };
      return this.node('ForStatement', start, { ...head, body: this.#statement() });
    }
    const type = this.eat('of') ? 'ForOfStatement' : 'ForInStatement';
    // In `for (x in y)`, all of `x in y` has been read as one expression.
    this.eat('in');
    return this.node(type, start, { await: awaits, left: first, right: upTo(')'), body: this.#statement() });
  }

  /** @param {number} start */
  #try(start) {
    const block = this.block();
    let handler = null;
    if (this.at('catch')) {
      const clause = this.next().start;
      handler = this.node('CatchClause', clause, {
        param: this.at('(') ? this.#head() : null,
        body: this.block(),
      });
    }
    return this.node('TryStatement', start, {
      block,
      handler,
      finalizer: this.eat('finally') ? this.block() : null,
    });
  }

  /** @param {number} start */
  #switch(start) {
    const discriminant = this.#head();
    const cases = [];
    this.expect('{');
    while (!this.eat('}')) {
      const label = this.next();
      const test = label.text === 'case' ? this.expression() : null;
      this.expect(':');
      const consequent = this.#statements(() => this.at('case') || this.at('default') || this.at('}'));
      cases.push(this.node('SwitchCase', label.start, { test, consequent }));
    }
    return this.node('SwitchStatement', start, { discriminant, cases });
  }

  /**
   * @param {number} start
   * @returns {Syntax}
   */
  #export(start) {
    if (this.at('*')) return this.#moduleClause('ExportAllDeclaration', start);
    if (this.at('{')) return this.#moduleClause('ExportNamedDeclaration', start);
    if (!this.eat('default'))
      return this.node('ExportNamedDeclaration', start, { declaration: this.#statement() });
    return this.at('class') || this.atFunction()
      ? this.node('ExportDefaultDeclaration', start, { declaration: this.#statement() })
      : this.#ended('ExportDefaultDeclaration', start, { declaration: this.assignment() });
  }

  /**
   * Passes over an `import` or `export` that holds no code.
   * @param {string} type
   * @param {number} start
   */
  #moduleClause(type, start) {
    const skipBraces = () => {
      while (!this.eat('}')) this.next();
    };
    let hasSource = true;
    while (hasSource && this.token.kind !== 'literal') {
      const { text } = this.next();
      if (text === 'as' && this.peek().text === 'from') this.next();
      if (text === '{') {
        skipBraces();
        hasSource = this.at('from');
      }
    }
    if (hasSource) this.next();
    if (hasSource && /^(?:with|assert)$/.test(this.token.text) && this.peek().text === '{') skipBraces();
    return this.#ended(type, start);
  }
}

/**
 * Throws a `SyntaxError` on text that it cannot follow, such as TypeScript.
 * @param {string} source
 */
function parse(source) {
  return new Parser(source).program();
}

module.exports = { parse };
