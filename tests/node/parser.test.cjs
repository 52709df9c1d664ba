// The agent's parser against acorn. EMBEE_PARSER_CORPUS names a folder to compare whole, in place of the usual packages.
'use strict';

const assert = require('node:assert/strict');
const { readFileSync, readdirSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { parse } = require('../../snapshot/capture/agents/node/parser.js');
const { boundNames, traverse } = require('../../snapshot/capture/agents/node/syntax.js');
const { PACKAGES, requireTool } = require('./support.cjs');

const acorn = requireTool('acorn');

const EDITED =
  /Statement$|Declaration$|Definition$|^(Arrow)?FunctionE|^Class|^(Await|Yield)Expression$|^StaticBlock$/;

const acornNames = (pattern) => {
  if (!pattern || pattern.type === 'Identifier') return pattern ? [pattern.name] : [];
  return (
    pattern.elements ??
    pattern.properties ?? [pattern.left ?? pattern.argument ?? pattern.value]
  ).flatMap(acornNames);
};

/** All that the rewriter relies on, as a sorted list of lines. */
function outline(program, names) {
  const lines = [];
  traverse(program, (node) => {
    if (!node) return false;
    if (!EDITED.test(node.type)) return true;
    const { type, start, end, async, generator, params, argument, body } = node;
    const kind = type === 'PropertyDefinition' ? '' : node.kind;
    const parts = [params?.flatMap(names), argument?.start, argument?.end, body?.start, body?.end];
    lines.push(
      [start, end, type, kind, !!async, !!generator, !!node.static, !!node.await, ...parts].join(' '),
    );
    return true;
  });
  return lines.sort();
}

function byAcorn(source) {
  for (const sourceType of ['script', 'module']) {
    try {
      return acorn.parse(source, {
        ecmaVersion: 'latest',
        sourceType,
        preserveParens: true,
        allowReturnOutsideFunction: true,
      });
    } catch {
      continue;
    }
  }
}

function compare(source, reference, label) {
  const [ours, theirs] = [outline(parse(source), boundNames), outline(reference, acornNames)];
  const index = theirs.findIndex((line, at) => line !== ours[at]);
  assert.deepEqual([ours[index], ours.length], [theirs[index], theirs.length], label);
}

for (const source of [
  'if (a) /}/.test(b); x = a++ / 2 / (b) / 3; y = {} / 1; function f() {} /=[/]\\//g.exec(s)',
  'x = `a${`b${{ c: () => `}` }.c}`}\\`$`; tag`${/`/}`',
  'a\n++b\nc\n(d)\nfunction f() { return\n1 }\ndo x(); while (y) z()',
  'x = () => {}\n(y)\nx = () => {}\n/re/.test(y)\nx = async y => y\nasync\nfunction f() {}',
  'var async, of, get, let, using, await, yield; async(1); let\nx; using\ny; await; yield / 2 / 3; for (of of of);',
  'class A { get; set = 1; static; async\nm() {} get\n*g() {} static static() {} static { await1 } static async *#p() {} }',
  'class B extends (a, b).c { "constructor"() {} [k] = () => this; 1() {} get get() {} #x; has(o) { return #x in o } }',
  'x = { get, set: 1, async *[k]() {}, get a() {}, async: 2, class: 3, function() {}, ...y }; ({ a = 1, b: [, c] } = x)',
  'function* g(a, { b, c: [d = 1], ...e }, ...f) { yield; yield\n1; yield* h; yield /re/; x = yield, [yield] }',
  'async function f() { l: for await (const x of y) continue l; await using a = b, c = d; using e = f; await -1 + 2 }',
  'async function f() { for (await using x of y); await (async () => await 1)(); function g() { await (1) } }',
  'for (x in y); for (var i = 0, n = ("a" in b); ; ) break; for (const [a, b] of c); a ? .5 : b?.[0]?.(1)?.c',
  'import a, { "b c" as d, as as as } from "e" with { type: "json" }; import * as f from "g"; import "h"; import("i")',
  'export { a as from }\nexport * as "b c" from "d"; export default async function () {} export const a = import.meta.url',
  '#!/usr/bin/env node\nswitch (a) { case b ? c : d: default: e } try {} catch {} finally {} new new A()().b; 1..a + 0x1e+1n',
  'var \\u0061b, é, 𠮷; "a\\\r\nb"; /* \n */ a /* \n */ b // c\u2028d',
]) {
  test(`the parser agrees on ${JSON.stringify(source.slice(0, 50))}`, () =>
    compare(source, byAcorn(source), source));
}

test('the parser agrees on real packages', (context) => {
  const packages = [
    'eslint/lib/linter',
    'esquery/dist',
    'immer/dist',
    '@vitest/runner/dist',
    'tinypool/dist',
  ];
  const corpus = process.env.EMBEE_PARSER_CORPUS;
  let compared = 0;
  for (const folder of corpus ? [corpus] : packages.map((name) => join(PACKAGES, name))) {
    for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile() || !/\.[cm]?js$/.test(entry.name)) continue;
      const file = join(entry.parentPath ?? entry.path, entry.name);
      const source = readFileSync(file, 'utf8');
      const reference = byAcorn(source);
      if (!reference) continue;
      compare(source, reference, file);
      compared += 1;
    }
  }
  context.diagnostic(`${compared} files`);
  assert(compared > 30);
});

test('TypeScript and broken text are refused with the line', () => {
  assert.throws(() => parse('\nclass A { size: number }'), /unexpected ": number }" on line 2/);
  for (const source of ['f(', '`${a', '"a', '/a', 'import {', 'class A {', 'a @ b'])
    assert.throws(() => parse(source), SyntaxError);
});
