// Sending only what has changed. EMBEE_SEEDS sets how many random programs are tried.
'use strict';

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { Dumper } = require('../../snapshot/capture/agents/node/dumper.js');
const { Graph, mutator } = require('../../fixtures/node/mutations.js');
const { Project, ROOT, story } = require('./support.cjs');

const SEEDS = Number(process.env.EMBEE_SEEDS ?? 2);
const MUTATIONS = join(ROOT, 'fixtures/node/mutations.js');
const LIST = `class Cell { constructor(next) { this.next = next; this.value = 0; } }
  class List {
    head = null;
    size = 0;
    constructor(size) { while (this.size < size) this.push(); }
    push() { this.head = new Cell(this.head); this.size++; }
    pop() { this.head = this.head.next; this.size--; }
    peek() { return this.head; }
  }`;
const LIST_SPEC = `one sig List { head: lone Cell, size: Int } sig Cell { next: lone Cell, value: Int }
  fact Counted { List.size = #Cell }`;

/** Gives what takes a state and returns its line, parsed. */
function sender(forget = () => {}) {
  const dumper = new Dumper({ changes: true }, forget);
  return (subject) => {
    let line = '';
    dumper.dump('', {}, new Map([['this', subject]]), (bytes) => (line += bytes));
    return JSON.parse(line);
  };
}

for (let seed = 1; seed <= SEEDS; seed++) {
  test(`each change gives what a fresh dump has, with the seed ${seed}`, (context) => {
    const files = {
      'main.js': readFileSync(MUTATIONS, 'utf8'),
      'graph.als': 'one sig Graph { made: Int, spare: lone univ }',
      'graph.toml': '[field]\nGraph.made = "Cell.made"\nGraph.spare = "Cell.spare"\n',
    };
    const project = new Project(context, files);
    project.env.EMBEE_CHANGES = 'audit';
    const options = seed % 2 ? '--break Graph.* --spec graph.als' : '--break Graph.step:call';
    assert(project.capture(options, `node main.js ${seed} 150`).length >= 150);
  });
}

test("the same holds without V8's intrinsics", (context) => {
  const project = new Project(context, { 'main.js': readFileSync(MUTATIONS, 'utf8') });
  project.env.EMBEE_CHANGES = 'audit';
  const command = 'node --disallow-code-generation-from-strings main.js 3 40';
  assert.equal(project.capture('--break Graph.step', command).length, 40);
});

test('most of those states are sent as changes', () => {
  const send = sender();
  const graph = new Graph();
  const mutate = mutator(1, graph);
  const lines = Array.from({ length: 300 }, () => (mutate(), send(graph)));
  assert(lines.filter((line) => 'change' in line).length > 270);
});

test('a change has only what differs, and a large collection only its edits', () => {
  const send = sender();
  const cells = Array.from({ length: 100 }, (_, value) => ({ value }));
  const subject = { cells, index: new Map(cells.entries()) };
  while (!('change' in send(subject)));
  assert.deepEqual(send(subject).objects, []);
  cells[40].value = -1;
  subject.index.delete(7);
  subject.index.set(7, null);
  const changed = send(subject).objects.map(({ fields, edits }) => JSON.stringify(fields ?? edits));
  assert.deepEqual(changed.sort(), ['[[7,1,[]],[100,0,[[7,null]]]]', '{"value":-1}']);
});

test('garbage is bounded, and a structure that only grows keeps its base', () => {
  const bases = (step) => {
    const send = sender();
    const queue = Array.from({ length: 100 }, () => ({ value: 0 }));
    return Array.from({ length: 3000 }, () => (step(queue), send(queue))).filter((line) => 'base' in line)
      .length;
  };
  assert.equal(
    bases((queue) => queue.push({ value: 0 })),
    1,
  );
  const churning = bases((queue) => queue.push({ value: queue.shift().value }));
  assert(churning >= 4 && churning <= 20, `${churning} bases`);
});

test('an object that was swept out is sent again when it comes back', () => {
  const send = sender();
  const away = { inner: { value: 0 } };
  const subject = { held: away };
  while (!('change' in send(subject)));
  subject.held = null;
  for (let hit = 0; hit < 1100; hit++) send(subject);
  away.inner.value = 7;
  assert.deepEqual(send(subject).objects, []);
  subject.held = away;
  assert.deepEqual(send(subject).objects.at(-1).fields, { value: 7 });
});

test('new wrappers around one document share a base, and old bases are forgotten', () => {
  const forgotten = [];
  const send = sender((base) => forgotten.push(base));
  const document = Array.from({ length: 100 }, () => ({}));
  const lines = Array.from({ length: 10 }, () => send({ document }));
  assert(lines.slice(3).every((line) => line.change === 0));
  for (let count = 0; count < 100; count++) {
    const subject = {};
    for (let hit = 0; hit < 4; hit++) assert((send(subject).base ?? 0) <= 17);
  }
  assert(forgotten.includes(0));
});

test('a shadow lets go of its objects when the program is idle', (context) => {
  const main = `${LIST}
    const list = new List(50);
    for (let count = 0; count < 9; count++) list.peek();
    const popped = new WeakRef(list.head);
    list.pop();
    require('v8').setFlagsFromString('--expose-gc');
    const collect = require('vm').runInNewContext('gc');
    let tries = 0;
    const timer = setInterval(() => {
      collect();
      if (!popped.deref()) clearInterval(timer);
      else if (++tries > 100) process.exit(1);
    }, 200);`;
  const project = new Project(context, { 'main.js': main, 'list.als': LIST_SPEC });
  assert.match(project.check(0, 'list.als --break List.*', 'node main.js'), /11 dumps/);
});

test('changes and whole dumps give the same looks at other instances, and the same last looks', (context) => {
  const main = `class Item {
      parts = [];
      size = 0;
      grow() { this.size++; }
      add(part) { this.parts.push(part); part.grow(); }
      drop() { this.parts.pop().grow(); }
    }
    const items = (globalThis.items = Array.from({ length: 20 }, () => new Item()));
    for (const item of items) {
      for (let count = 0; count < 6; count++) item.add(new Item());
      item.drop();
    }
    items[0].size = items[19].parts[0].size = 9;`;
  const project = new Project(context, { 'main.js': main });
  const [changed, whole] = ['audit', 'off'].map((mode) => {
    project.env.EMBEE_CHANGES = mode;
    return story(project.capture('--break Item.*', 'node main.js'));
  });
  assert.deepEqual(changed, whole);
  assert.equal(whole.filter((step) => step === 'Item.grow end').length, 20);
});

test('the hook follows a list through violations and back, and past a review', (context) => {
  const main = `${LIST}
    const assert = require('assert');
    const { assertConforms, review, watch } = require('embee');
    const list = new List(50);
    for (let round = 0; round < 3; round++) {
      for (let count = 0; count < 5; count++) assertConforms('list.als', (list.push(), list));
      Object.defineProperty(list.head.next, 'extra', { value: new Cell(null), configurable: true });
      assert.throws(() => assertConforms('list.als', list), /Counted/);
      delete list.head.next.extra;
      assertConforms('list.als', list);
      if (round === 1) try { review(); } catch {}
    }
    const watching = watch('list.als', List);
    for (let count = 0; count < 5; count++) list.pop();
    Reflect.set(list.head.next.next, 'next', null);
    assert.throws(() => list.peek(), /Counted/);
    assert.throws(() => watching.stop(), /Counted/);`;
  new Project(context, { 'main.js': main, 'list.als': LIST_SPEC }).run(0, ['node', 'main.js']);
});

test('a contract holds through nested calls, and still sees what a call removed', (context) => {
  const main = `${LIST}
    List.prototype.drop = function (count) {
      if (count === 0) return;
      const first = this.head;
      this.pop();
      if (this.size !== 20) first.next = null;
      this.drop(count - 1);
    };
    const watching = process.argv.includes('hook') && require('embee').watch('list.als', List);
    const list = new List(50);
    while (list.size > 23) list.drop(3);
    console.log('sound so far');
    list.drop(3);
    if (watching) watching.stop();`;
  const spec = `one sig List { var head: lone Cell } var sig Cell { var next: lone Cell }
    pred drop[l: List, count: Int] { all c: l.head.*next - l.head'.*next' | no c.next' }`;
  const files = {
    'main.js': main,
    'list.als': spec,
    'list.toml': '[[contract]]\nat = "List.drop"\npred = "drop"',
  };
  const project = new Project(context, files);
  assert.match(project.run(1, ['node', 'main.js', 'hook']), /sound so far[^]*drop/);
  const [changed, whole] = ['audit', 'off'].map((mode) => {
    project.env.EMBEE_CHANGES = mode;
    return project.check(1, 'list.als', 'node main.js').replaceAll(/\S*embee-\S*/g, '');
  });
  assert.equal(changed, whole);
});
