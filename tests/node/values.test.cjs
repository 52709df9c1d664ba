// How objects are read: exactly, or as unknown.
'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { test } = require('node:test');
const { Project, objectOf } = require('./support.cjs');

const UNKNOWN = { unknown: true };
const PRELUDE = 'const trap = () => process.exit(9); function checkpoint(values) {}\n';

/** Dumps a program's `checkpoint(values)`, and gives the fields or the items of that object. */
function dumped(context, program, options = '', flags = '') {
  const project = new Project(context, { 'main.js': PRELUDE + program });
  const [dump] = project.capture(`${options} --break checkpoint`.trim(), `node ${flags}main.js`);
  const { fields, value } = objectOf(dump, dump.roots.values);
  return { dump, values: fields ?? value, at: (reference) => objectOf(dump, reference) };
}

/** A decimal's text as its digits and its exponent, without needless zeros. */
function normalised(text) {
  const [, sign, whole, fraction = '', exponent = 0] = /^(-?)(\d+)(?:\.(\d+))?(?:e([-+]?\d+))?$/.exec(text);
  const digits = (whole + fraction).replace(/0+$/, '');
  return digits ? `${sign}${BigInt(digits)}e${Number(exponent) + whole.length - digits.length}` : '0';
}

test('the decimal libraries are read exactly', (context) => {
  let seed = 1;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const digits = () => Array.from({ length: 1 + random(30) }, () => (random(2) ? 0 : random(10))).join('');
  const texts = [
    '0',
    '19.99',
    ...Array.from({ length: 200 }, () => `${random(2) ? '-' : ''}${digits()}.${digits()}e${random(80) - 40}`),
  ];
  const { dump } = dumped(
    context,
    `const kinds = ['decimal.js', 'big.js', 'bignumber.js'].map(require);
    checkpoint(kinds.flatMap((Kind) => ${JSON.stringify(texts)}.map((text) => new Kind(text))));`,
  );
  const written = Array.from(dump.text.matchAll(/"number":([^,]+),/g), ([, text]) => normalised(text));
  assert.deepEqual(written, [texts, texts, texts].flat().map(normalised));
});

test('times, addresses and what is no number', (context) => {
  const { values, at } = dumped(
    context,
    `class Trapped extends Date { toISOString = trap; getTime = trap; }
    const Decimal = require('decimal.js');
    checkpoint([new Trapped(1500), new Date(NaN), new URL('HTTP://a.test/b'), /a\\/b/gi, new Decimal(NaN), new Decimal('1e99999')]);`,
  );
  assert.deepEqual(values.slice(0, 2), [
    { instant: '1970-01-01T00:00:01.500Z', plain: 1500 },
    { float: 'nan' },
  ]);
  assert.deepEqual(
    [values[2].text, at(values[2].plain).type, values[3].text],
    ['http://a.test/b', 'URL', '/a\\/b/gi'],
  );
  assert.deepEqual([values[4].number, values[5].number], [{ float: 'nan' }, UNKNOWN]);
});

test('the objects of date libraries, as they store an instant', (context) => {
  const { values } = dumped(
    context,
    `class Luxon { isLuxonDateTime = true; invalid = null; ts = 0; }
    class Moment { _isAMomentObject = true; _offset = 60; _d = new Date(3600000); }
    class Day { $isDayjsObject = true; $d = new Date(0); }
    checkpoint([new Luxon(), new Moment(), new Day(), Object.assign(new Luxon(), { invalid: {} })]);`,
  );
  assert.deepEqual(
    values.map(({ instant }) => instant),
    [...Array(3).fill('1970-01-01T00:00:00.000Z'), undefined],
  );
});

// Some builds of Node leave it out.
const lacksTemporal = spawnSync(process.execPath, ['--harmony-temporal', '-e', 'Temporal']).status !== 0;

test('Temporal', { skip: lacksTemporal && 'this build of Node has no Temporal' }, (context) => {
  const { values } = dumped(
    context,
    `checkpoint([Temporal.Instant.from('2026-03-01T12:00:00.000000001+01:00'), Temporal.ZonedDateTime.from('2026-07-01T12:00[Europe/Paris]'),
      Temporal.PlainDateTime.from('2026-03-01T12:00'), Temporal.PlainDate.from('2026-03-01'), Temporal.PlainTime.from('12:30'),
      Temporal.Duration.from('-P1DT1.5S'), Temporal.Duration.from('P1M')]);`,
    '',
    '--harmony-temporal ',
  );
  assert.deepEqual(
    values.map((value) => value.instant ?? value.text ?? value.number),
    [
      '2026-03-01T11:00:00.000000001Z',
      '2026-07-01T10:00:00Z',
      '2026-03-01T12:00:00',
      '2026-03-01',
      '12:30:00',
      -86401.5,
      UNKNOWN,
    ],
  );
});

test('a collection is read or unknown, and nothing else is one', (context) => {
  const { values, at } = dumped(
    context,
    `class List { length = 0; }
    class Rope { length = 0; colour = 'red'; }
    class Chain { length = 2; [Symbol.iterator]() { trap(); } }
    class Live { 0 = 'a'; get length() { trap(); } }
    checkpoint([{ 0: 'a', 1: 'b', 2: 'stale', length: 2 }, new List(), new Rope(), { length: 0 }, new Chain(), new Live(),
      new Set([1]).values(), new URLSearchParams('a=1'), new ArrayBuffer(2), new WeakSet()]);`,
  );
  assert.deepEqual(
    values.map((value) => at(value).value),
    [['a', 'b'], [], undefined, undefined, ...Array(6).fill(UNKNOWN)],
  );
});

test('prototypes give defaults, getters and names', (context) => {
  const { dump, values, at } = dumped(
    context,
    `function Shape() {}
    Shape.prototype = { grow: trap, side: 1, next: null, get area() { trap(); } };
    function Square() { this.side = 2; }
    Square.prototype = Object.create(Shape.prototype, { constructor: { value: Square } });
    checkpoint([new Square(), { get total() { trap(); }, get size() { trap(); }, _size: 1 }]);
    module.exports = Shape;`,
  );
  assert.deepEqual(
    values.map((value) => at(value).fields),
    [
      { side: 2, next: null },
      { total: UNKNOWN, _size: 1 },
    ],
  );
  assert.deepEqual(dump.types.Square, { supers: ['Shape'], computed: ['area'] });
});

test('a proxy is its target, and what a trap may add is unknown', (context) => {
  const { dump, values, at } = dumped(
    context,
    `class Lazy { id = 1; }
    class Plain { id = 2; }
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    checkpoint([new Proxy(new Lazy(), { get: trap }), new Proxy(new Plain(), { set: trap }), new Proxy({}, { ownKeys: trap }), proxy]);`,
  );
  assert.deepEqual(
    [at(values[0]).fields, at(values[1]).fields, ...values.slice(2)],
    [{ id: 1 }, { id: 2 }, UNKNOWN, UNKNOWN],
  );
  assert.deepEqual([dump.types.Lazy.computed, dump.types.Plain], [true, undefined]);
});

for (const build of ['development', 'production']) {
  test(`a draft of Immer's ${build} build is its present state`, (context) => {
    const { values, at, dump } = dumped(
      context,
      `process.env.NODE_ENV = '${build}';
      const { enableMapSet, produce } = require('immer');
      enableMapSet();
      produce({ list: [1], map: new Map([[1, 2]]), set: new Set([1]), read: { a: 1 } }, (draft) => {
        draft.list.push(draft.read.a + 1);
        draft.map.set(3, 4);
        draft.set.add(2);
        checkpoint(draft);
      });`,
    );
    const contents = Object.values(values).map((value) => at(value).value ?? at(value).fields);
    assert.deepEqual(contents, [
      [1, 2],
      {
        map: [
          [1, 2],
          [3, 4],
        ],
      },
      { set: [1, 2] },
      { a: 1 },
    ]);
    assert.deepEqual(dump.types, {});
  });
}

test('redaction hides bytes and the parts of an address', (context) => {
  const program =
    "checkpoint([Buffer.from('s3cret'), new Uint16Array([115]), new Float64Array([1]), new URL('http://s3cret.test')]);";
  const { values, at, dump } = dumped(context, program, '--redact');
  assert.deepEqual(
    [...values.slice(0, 3).map((value) => at(value).value), values[3].plain],
    [UNKNOWN, UNKNOWN, [1], UNKNOWN],
  );
  assert.doesNotMatch(dump.text, /s3cret/);
});

test('an adapter stands for a type in the hook', (context) => {
  const main = `const assert = require('assert');
    const { adapt, assertConforms } = require('embee');
    class Chain { *[Symbol.iterator]() { yield* [4, 5]; } }
    class Count { valueOf() { return 2; } }
    class Bag { contents() { return { items: new Chain(), size: new Count() }; } }
    adapt(Bag, (bag) => bag.contents());
    adapt(Count, Number);
    const verdict = () => { try { assertConforms('bag.als', new Bag()); } catch (error) { return error.result.verdict; } };
    assert.equal(verdict(), 'undecided');
    const remove = adapt(Chain, (chain) => [...chain]);
    assert.equal(verdict(), undefined);
    remove();
    assert.equal(verdict(), 'undecided');
    adapt(Chain, () => [1]);
    assert.equal(verdict(), 'violation');`;
  new Project(context, { 'main.js': main }).run(0, ['node', 'main.js']);
});
