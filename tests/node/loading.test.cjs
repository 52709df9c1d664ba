// The ways in which code reaches Node, and those by which it can pass the agent.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project, from, story } = require('./support.cjs');

const BAG = 'class Bag { items = []; size = 0; grow() { this.size++; } }';
const TYPED =
  'class Bag { items: number[] = []; size = 0; grow(): void { this.size++; } }\nnew Bag().grow();';
const STEPS = ['Bag.constructor', 'Bag.grow'];

test('TypeScript that Node runs itself', from(24), (context) => {
  const project = new Project(context, {
    'a.ts': TYPED,
    'b.mts': TYPED,
    'c.cts': TYPED,
    'd.ts': `export ${TYPED}`,
  });
  project.write({ 'main.mjs': "import './b.mts'; import './c.cts'; import './d.ts';" });
  assert.deepEqual(story(project.capture('--break Bag.*', 'node a.ts')), STEPS);
  assert.deepEqual(story(project.capture('--break Bag.*', 'node main.mjs')), [...STEPS, ...STEPS, ...STEPS]);
});

test("a program's own loader, and an imported CommonJS file", (context) => {
  const project = new Project(context, {
    'setup.mjs': "import { register } from 'node:module'; register('./loader.mjs', import.meta.url);",
    'loader.mjs': `export const load = (url, context, next) => url.endsWith('.made')
      ? { format: 'module', shortCircuit: true, source: '${BAG} new Bag().grow();' } : next(url, context);`,
    'bag.made': '',
    'bag.cjs': `${BAG} new Bag().grow(); delete require.cache[__filename];`,
    'main.mjs': "import './bag.cjs'; import './bag.made';",
  });
  assert.deepEqual(story(project.capture('--break Bag.*', 'node --import ./setup.mjs main.mjs')), [
    ...STEPS,
    ...STEPS,
  ]);
  assert.deepEqual(story(project.capture('--break Bag.*', 'node --import ./setup.mjs bag.cjs')), STEPS);
});

test('what a required ES module imports', from(20, 19), (context) => {
  const project = new Project(context, {
    'bag.mjs': `export ${BAG}`,
    'cache.cjs': 'delete require.cache[__filename];',
    'index.mjs': "import './cache.cjs'; export * from './bag.mjs';",
    'main.js': "new (require('./index.mjs').Bag)().grow();",
  });
  assert.deepEqual(story(project.capture('--break Bag.*', 'node main.js')), STEPS);
});

test("a program's own synchronous loader", from(22, 15), (context) => {
  const project = new Project(context, {
    'setup.cjs': `require('node:module').registerHooks({ load(url, context, next) {
        const loaded = next(url, context);
        return url.includes('/bag.') ? { ...loaded, source: '${BAG} new Bag().grow();' } : loaded;
      } });`,
    'bag.cjs': '',
    'bag.mjs': '',
    'main.mjs': "import './bag.cjs'; import './bag.mjs';",
  });
  assert.deepEqual(story(project.capture('--break Bag.*', 'node -r ./setup.cjs main.mjs')), [
    ...STEPS,
    ...STEPS,
  ]);
});

test('compiled code has lines only through a map, inline or beside it as in Vitest 5', (context) => {
  const main = `const map = { version: 3, sources: ['bag.ts'], names: [], mappings: ';AAIA' };
    if (process.argv[2]) globalThis.__vitest_worker__ = { evaluatedModules: { getModuleSourceMapById: () => ({ map }) } };
    require('vm').runInThisContext('\\nglobalThis.ran = true;', { filename: __dirname + '/bag.ts' });`;
  const project = new Project(context, { 'main.js': main });
  assert.deepEqual(story(project.capture('--break bag.ts:5', 'node main.js mapped')), ['bag.ts:5 line']);
  assert.match(project.check(2, 'bag.als --break bag.ts:2', 'node main.js'), /without a source map/);
});

test('children and workers are followed into an environment of their own', (context) => {
  const project = new Project(context, {
    'bag.js': `${BAG} new Bag();`,
    'main.js': `const { execSync, fork, spawnSync } = require('child_process');
      spawnSync(process.execPath, ['bag.js'], { env: {} });
      execSync('NODE_OPTIONS=--no-warnings node bag.js');
      fork('bag.js', { env: { NODE_OPTIONS: '--no-warnings' } });
      new (require('worker_threads').Worker)('./bag.js', { env: {}, execArgv: [] });`,
  });
  const dumps = project.capture('--break Bag.*', 'node main.js');
  assert.equal(new Set(dumps.map((dump) => dump.process)).size, 4);
});

for (const [how, code, reason] of [
  [
    'a cleared environment',
    "require('child_process').execSync(`env -i ${process.execPath} bag.js`)",
    /clears the environment/,
  ],
  ['eval', "globalThis.kept = eval(`(${require('fs').readFileSync('class.txt')})`)", /given to `eval`/],
]) {
  test(`a run does not conform after ${how}`, (context) => {
    const project = new Project(context, {
      'class.txt': BAG,
      'bag.js': `${BAG} new Bag();`,
      'main.js': `require('./bag.js'); ${code}`,
    });
    assert.match(project.check(2, 'bag.als --break Bag.*', 'node main.js'), reason);
  });
}
