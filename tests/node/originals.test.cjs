// The hook checks the calls that go through a reference which is older than its wrappers.
'use strict';

const { test } = require('node:test');
const { Project } = require('./support.cjs');

const START = `const assert = require('assert');
  const { watch } = require('embee');
  class Bag {
    items = [];
    size = 0;
    arrow = (size) => (this.size = size);
    constructor() {
      const self = this;
      this.closure = function (size) { self.size = size; };
      this.boundLater = this.later.bind(this);
    }
    put(size, { unused = Math.abs(size) } = {}) { this.size = size; }
    peek() { return this.size; }
    refuse(size) { this.size = size; if (size) throw new RangeError(); }
    loop(size) { while (this.size !== size) this.size += Math.sign(size - this.size); }
    guarded(size) { try { this.size = 9; return this.peek(); } finally { this.size = size; } }
    around(action) { this.size = 9; action(); this.size = 0; }
    async later(size) { this.size = 9; await null; this.peek(); this.size = size; if (size > 1) throw new RangeError(); }
  }
  const bag = new Bag();
  const early = (name) => bag[name].bind(bag);`;

function run(context, body, files = {}) {
  new Project(context, { 'main.js': `${START}\n(async () => { ${body} })();`, ...files }).run(0, ['node', 'main.js']);
}

test('a bad state is found although the next call mends it', (context) => {
  run(
    context,
    `for (const name of ['put', 'arrow', 'closure', 'refuse', 'loop', 'guarded', 'boundLater']) {
      const method = early(name);
      for (const size of [0, 1]) {
        const watching = watch('bag.als', Bag);
        for (const given of [size, 0]) {
          try { const result = method(given); if (result?.then) await result; } catch {}
        }
        if (size) assert.throws(() => watching.stop(), /Counted/, name);
        else watching.stop();
        if (!size) assert.equal(watching.checks, 2, name);
      }
    }`,
  );
});

test('only the outermost call is a hit, whichever way each goes', (context) => {
  run(
    context,
    `const [around, peek, put] = ['around', 'peek', 'put'].map(early);
    const watching = watch('bag.als', Bag);
    around(() => (bag.peek(), peek()));
    bag.around(() => { for (let count = 0; count < 50; count++) bag.put(5); peek(); });
    assert.equal(watching.checks, 2);
    put(1);
    bag.size = 0;
    assert.throws(() => watching.stop(), /exit of Bag.put/);`,
  );
});

test('a call that cannot be checked is no pass', (context) => {
  const files = {
    'put.als': "sig Bag { var size: Int }\npred put[b: Bag] { b.size' >= b.size }",
    'put.toml': '[[contract]]\nat = "Bag.put"\npred = "put"',
  };
  run(
    context,
    `const put = early('put');
    let watching = watch('bag.als', Bag);
    await bag.boundLater(2).catch(() => {});
    bag.size = 0;
    assert.throws(() => watching.stop(), /Bag.later.*did not return/);
    watching = watch('put.als', Bag);
    put(1);
    assert.throws(() => watching.stop(), /Bag.put.*its contract/);`,
    files,
  );
});

test('an older reference to a built-in method is found by the last look', (context) => {
  run(
    context,
    `class Sack extends Array { size = 0; items = this; count() { return this.length; } }
    Object.defineProperty(Sack, 'name', { value: 'Bag' });
    const sack = new Sack();
    for (const push of [bag.items.push.bind(bag.items), sack.push.bind(sack)]) {
      const watching = watch('bag.als', Bag, Sack);
      new Bag();
      push(1);
      assert.throws(() => watching.stop(), /Counted/);
    }`,
  );
});

test('an older instance gets the last look if it has changed', (context) => {
  run(
    context,
    `const stale = Object.assign(new Bag(), { size: 1 });
    let watching = watch('bag.als', Bag);
    new Bag();
    watching.stop();
    watching = watch('bag.als', Bag);
    bag.size = stale.size;
    assert.throws(() => watching.stop(), /Counted/);`,
  );
});
