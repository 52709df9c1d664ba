// A TypeScript project under the tools that people run it with.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { POSITIVE, Project, from, requireTool, story } = require('./support.cjs');

const OPTIONS = '--break Cart.* --break cart.ts:23';
const RUNNERS = { Jest: 'jest --runInBand', Vitest: 'vitest run' };

/** The places of the dumps of `tamper`, which must all be in the TypeScript files. */
function assertSourceLines(dumps) {
  assert.deepEqual(story(dumps), ['Cart.constructor', 'cart.ts:23 line', 'Cart.add', 'Cart.* end']);
  assert.deepEqual(
    dumps.map(({ caller }) => caller),
    ['steps.ts:9', 'steps.ts:10', 'steps.ts:10', undefined],
  );
  assert.deepEqual(Object.keys(dumps[1].roots), ['this', 'sku', 'qty', 'line']);
}

/** Tests in which a bag is made, changed after an `await`, and left changed for the last look. */
const TITLED = `class Bag { size = 0; add() {} }
  const outside = new Bag();
  describe("bags", () => {
    test("first", async () => { await new Promise((done) => setTimeout(done)); outside.add(); outside.size = 1; });
    test("second", () => { new Bag(); });
  });`;

function assertTitles(dumps, separator) {
  const [first, second] = [`bags${separator}first`, `bags${separator}second`];
  assert.deepEqual(
    dumps.map((dump) => dump.test),
    [undefined, first, second, first],
  );
}

test('dumps name their test under node:test', (context) => {
  const files = { 'main.js': `const { describe, test } = require('node:test'); ${TITLED}` };
  assertTitles(new Project(context, files).capture('--break Bag.*', 'node --test main.js'), ' > ');
});

for (const [name, command] of Object.entries(RUNNERS)) {
  test(`dumps name their test under ${name}`, from(20, 19), (context) => {
    const files = {
      'src/titled.jest.ts': TITLED,
      'src/titled.spec.ts': `import { describe, test } from "vitest"; ${TITLED}`,
    };
    const dumps = new Project(context, files, 'shop').capture('--break Bag.*', `${command} src/titled`);
    assertTitles(dumps, name === 'Jest' ? ' ' : ' > ');
  });

  test(`capture under ${name}`, from(20, 19), (context) => {
    assertSourceLines(new Project(context, {}, 'shop').capture(OPTIONS, `${command} src/plain`));
  });

  test(`the hook under ${name}`, from(20, 19), (context) => {
    const output = new Project(context, {}, 'shop').run(0, [...command.split(' '), 'src/hook']);
    assert.match(output, /8 passed/);
  });

  test(`the review fails a file under ${name}`, from(20, 19), (context) => {
    const body = `import { Spec, assertConforms } from "embee";
      class Bag { items = []; size = 0; }
      test("empty", () => assertConforms(new Spec("positive.als", { strict: true }), new Bag()));`;
    const files = {
      'positive.als': POSITIVE,
      'src/strict.jest.ts': `declare const test: any; ${body}`,
      'src/strict.spec.ts': `import { test } from "vitest"; ${body}`,
    };
    assert.match(
      new Project(context, files, 'shop').run(1, [...command.split(' '), 'src/strict']),
      /Positive/,
    );
  });

  test(`a session reviews all the files together under ${name}`, from(20, 19), (context) => {
    const file = (items) => `${name === 'Jest' ? 'declare const test: any;' : 'import { test } from "vitest";'}
      import { Spec, assertConforms } from "embee";
      class Bag { items = ${items}; }
      test("checks", () => assertConforms(new Spec("positive.als", { strict: true }), new Bag()));`;
    const ending = name === 'Jest' ? 'jest.ts' : 'spec.ts';
    const files = {
      'positive.als': POSITIVE,
      'vitest.config.mjs': "export default { test: { globalSetup: 'embee/session' } };",
      [`src/whole-empty.${ending}`]: file('[]'),
      [`src/whole-filled.${ending}`]: file('[1]'),
    };
    const project = new Project(context, files, 'shop');
    const runner = [...command.split(' '), ...(name === 'Jest' ? ['--globalSetup=embee/session'] : [])];
    project.run(0, [...runner, 'src/whole']);
    assert.match(project.run(1, [...runner, 'src/whole-empty']), /Positive/);
  });
}

for (const type of ['commonjs', 'module']) {
  test(`tsx, in a package of the type ${type}`, from(20, 19), (context) => {
    const files = {
      'package.json': JSON.stringify({ type }),
      'run.ts': 'import { tamper } from "./src/steps"; tamper();',
    };
    const project = new Project(context, files, 'shop');
    assertSourceLines(project.capture(OPTIONS, 'tsx run.ts'));
    assert.match(
      project.check(1, 'cart.als --break Cart.*', 'node --import tsx src/main.ts clear'),
      /exit of Cart.clear.*main.ts:5/,
    );
  });
}

test('a subclass in a package that was compiled for ES5', (context) => {
  const source = 'export class Bag { size = 0; add() {} } export class Sack extends Bag { size = 1; }';
  const { outputText } = requireTool('typescript').transpileModule(source, {
    compilerOptions: { target: 'es5' },
  });
  const files = {
    'node_modules/bags/index.js': outputText,
    'main.js': "new (require('bags').Sack)().add();",
  };
  assert.deepEqual(story(new Project(context, files).capture('--break Bag.*', 'node main.js')), [
    'Sack.constructor',
    'Bag.add',
  ]);
});

test('what tsc writes for an old target, with its map', (context) => {
  const slow = `class Bag {
      items: number[] = [];
      size = 0;
      async add(item: number) {
        this.items.push(item);
        await null;
        this.size = this.count();
      }
      count() { return this.items.length; }
    }
    new Bag().add(1);`;
  const project = new Project(context, { 'slow.ts': slow });
  const compilerOptions = { target: 'es2015', sourceMap: true };
  const { outputText, sourceMapText } = requireTool('typescript').transpileModule(slow, {
    compilerOptions,
    fileName: 'slow.ts',
  });
  project.write({ 'slow.js': outputText, 'slow.js.map': sourceMapText });
  const dumps = project.capture('--break Bag.* --break slow.ts:7', 'node slow.js');
  assert.deepEqual(story(dumps), ['Bag.constructor', 'slow.ts:7 line', 'Bag.add']);
  assert.deepEqual([dumps[0].caller, dumps[2].roots.item], ['slow.ts:11', 1]);
});
