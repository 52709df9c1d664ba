// What the hook reports beyond one check: warnings, the review at the end, and watches that nobody stopped.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { POSITIVE, Project } = require('./support.cjs');

const START = `const { Spec, assertConforms, watch } = require('embee');
  class Bag { items = []; size = 0; add(item) { this.items.push(item); this.size += 1; return this; } }`;

function run(context, status, body, spec = POSITIVE, runner = ['node']) {
  const project = new Project(context, { 'spec.als': spec, 'main.js': `${START}\n${body}` });
  return project.run(status, [...runner, 'main.js']);
}

test('a fact that no check tested is named, and fails a strict specification', (context) => {
  const check = (strict) => `assertConforms(new Spec('spec.als', { strict: ${strict} }), new Bag());`;
  assert.match(run(context, 0, check(false)), /Positive/);
  assert.match(run(context, 1, check(true)), /Positive/);
  const inTest = `require('node:test').test('empty', () => { ${check(true)} });`;
  assert.match(run(context, 1, inTest, POSITIVE, ['node', '--test']), /Positive/);
});

test('one check that tests a fact is enough', (context) => {
  const body = `const spec = new Spec('spec.als', { strict: true });
    for (const bag of [new Bag(), new Bag().add(1), new Bag()]) assertConforms(spec, bag);`;
  assert.equal(run(context, 0, body), '');
});

test('under `node --test`, a session reviews all the files together', (context) => {
  const file = (bag) => `${START} const bag = new Bag();
    require('node:test').test('checks', () => {
      for (let count = 0; count < 5; count++) assertConforms(new Spec('spec.als', { strict: true }), bag);
      assertConforms(new Spec('spec.als', { strict: true }), ${bag});
    });`;
  const project = new Project(context, { 'spec.als': POSITIVE, 'a.js': file('bag'), 'b.js': file('bag.add(1)') });
  const runner = ['node', '--require', 'embee/session', '--test'];
  project.run(0, [...runner, 'a.js', 'b.js']);
  assert.match(project.run(1, [...runner, 'a.js']), /Positive/);
});

test('a signature that never matched is named', (context) => {
  const body = "assertConforms('spec.als', new Bag().add(1));";
  assert.match(run(context, 0, body, `${POSITIVE}sig Label { text: String }`), /`Label`/);
});

test("a specification's warning is shown once", (context) => {
  const body = "assertConforms('spec.als', new Bag().add(1)); assertConforms('spec.als', new Bag().add(2));";
  const output = run(context, 0, body, `${POSITIVE}fact Idle { all unused: Bag | some Bag }`);
  assert.equal(output.match(/EmbeeWarning.*unused/g).length, 1, output);
});

test('a watch that is never stopped still reports', (context) => {
  const start = "watch('bag.als', Bag); const bag = new Bag().add(1);";
  run(context, 0, start);
  assert.match(run(context, 1, `${start} bag.items.pop();`), /Counted/);
  assert.match(run(context, 1, `${start} bag.size = 5; try { bag.add(2); } catch {} bag.size = 2;`), /Counted/);
});
