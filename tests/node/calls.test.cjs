// What `Class.*` and contracts watch, in capture and in the hook.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project, from, objectOf, story } = require('./support.cjs');

const STEPS = "require('./steps.js')(require('./bag.js'), require('./sack.js'))";
const OUTERMOST =
  'Bag.constructor Holder.add Bag.drop Holder.addLater Holder.addEach Bag.clear EventEmitter.emit Bag.close Sack.constructor Sack.add'.split(
    ' ',
  );

test('capture sees every public way to change an instance', (context) => {
  const project = new Project(context, { 'main.js': STEPS }, 'family');
  const dumps = project.capture('--break Bag.*', 'node main.js buggy');
  assert.deepEqual(story(dumps), [...OUTERMOST, 'Sack.* end']);
  assert.deepEqual([dumps[1].roots.item, dumps[1].caller], [1, 'steps.js:8']);
  assert.match(project.check(0, 'bag.als --break Bag.*', 'node main.js'), /10 dumps/);
});

test('the hook sees the same', (context) => {
  const main = `const watching = require('embee').watch('bag.als', require('./bag.js'));
    ${STEPS}.then((kept) => {
      const { hit, unwatchable } = watching.account;
      console.log(JSON.stringify({ checks: watching.checks, hit, unwatchable }));
      watching.stop();
      return kept;
    });`;
  const project = new Project(context, { 'main.js': main }, 'family');
  const output = project.run(0, ['node', 'main.js']);
  const { checks, hit, unwatchable } = JSON.parse(output.split('\n')[0]);
  assert.deepEqual(
    [checks, hit['Bag.unused'], Object.keys(unwatchable)],
    [OUTERMOST.length, 0, ['Bag.label']],
  );
  for (const method of OUTERMOST) assert(hit[method] > 0, method);
  assert.match(output, /`Bag.label` cannot be watched/);
  assert.match(project.run(1, ['node', 'main.js', 'buggy']), /Counted/);
});

test('the hook sees older instances, and puts everything back', (context) => {
  const main = `const assert = require('assert');
    class Bag { items = []; size = 0; grow = () => this.size++; add() {} }
    class Sack extends Bag { add() { this.size++; } }
    for (const [bag, method] of [[new Bag(), 'grow'], [new Sack(), 'add']]) {
      const before = bag[method];
      const watching = require('embee').watch('bag.als', Bag);
      assert.throws(() => bag[method](), /Counted/);
      assert.throws(() => watching.stop(), /Counted/);
      assert.equal(bag[method], before);
    }
    const watching = require('embee').watch('bag.als', Bag);
    const late = new (class extends Bag { size = 1; })();
    assert.throws(() => watching.stop(), /Counted/);`;
  new Project(context, { 'main.js': main }).run(0, ['node', 'main.js']);
});

test('the hook wraps an arrow method before its constructor hands it out', (context) => {
  const main = `const assert = require('assert');
    class Bag {
      items = [];
      size = 0;
      first = () => this.size++;
      constructor(handed) {
        handed.add(this.first);
        this.second = () => this.size++;
        this.hand(handed, this.second);
      }
      hand(handed, method) { handed.add(method); }
    }
    const watching = require('embee').watch('bag.als', Bag);
    const handed = new Set();
    const bag = new Bag(handed);
    assert.deepEqual(Object.keys(bag), ['items', 'size', 'first', 'second']);
    assert(handed.has(bag.first) && handed.has(bag.second));
    assert.throws(bag.second, /Counted/);
    // The last field is wrapped in time, or else it is left to its breakpoints, which cannot throw.
    try { bag.first(); } catch {}
    assert.equal(watching.account.hit['Bag.first'], 1);
    assert.throws(() => watching.stop(), /Counted/);`;
  new Project(context, { 'main.js': main }).run(0, ['node', 'main.js']);
});

test('a single method may be inherited or mixed in', (context) => {
  const project = new Project(
    context,
    { 'main.js': `${STEPS}; new (require('./base.js'))().add(0)` },
    'family',
  );
  assert.deepEqual(story(project.capture('--break Bag.add --break Bag.drop', 'node main.js')), [
    'Holder.add',
    'Bag.drop',
  ]);
});

test('classes from before `class`', (context) => {
  const main = `var Bag = (module.exports = function () {
      if (!(this instanceof Bag)) return new Bag();
      this.items = [];
      this.size = 0;
      this.own = function () { return this.size; };
    });
    var methods = { add: function () {} };
    Object.keys(methods).forEach((name) => (Bag.prototype[name] = methods[name]));
    function Sack() { Bag.call(this); }
    require('util').inherits(Sack, Bag);
    Bag().add();
    var sack = new Sack();
    Bag.prototype['la' + 'te'] = methods.add;
    sack.late();
    sack.own();`;
  const dumps = new Project(context, { 'main.js': main }).capture('--break Bag.*', 'node main.js');
  assert.deepEqual(story(dumps), ['Bag.constructor', 'Bag.add', 'Sack.constructor', 'Bag.late', 'Bag.own']);
  assert.deepEqual(dumps[2].types.Sack.supers, ['Bag']);
});

test('other instances are looked at, but no scratch object and no failed one', (context) => {
  const main = `class Bag {
      items = [];
      size = 0;
      constructor(fails) { if (fails) { this.size = 1; globalThis.failed = this; throw new Error(); } }
      grow() { this.size++; }
      tell(other) { log.grow(); other.grow(); new Bag().grow(); globalThis.made = new Bag(); }
      quit() { this.size++; process.exit(); }
    }
    const log = new Bag();
    try { new Bag(true); } catch {}
    new Bag().tell(new Bag());
    new Bag().quit();`;
  const dumps = new Project(context, { 'main.js': main }).capture('--break Bag.*', 'node main.js');
  const rest = dumps.filter(({ at }) => at !== 'Bag.constructor');
  assert.deepEqual(story(rest), ['Bag.tell', 'Bag.grow end', 'Bag.* end', 'Bag.* end']);
  assert.deepEqual(rest[1].roots.this, dumps[0].roots.this);
  // The argument, which has changed since it was last `this`, and the one that was made and kept.
  assert.deepEqual(
    rest.slice(2).map((dump) => objectOf(dump, dump.roots.this).fields.size),
    [1, 0],
  );
});

test("an instance whose last constructor is out of a dependency's sight gets the last look", (context) => {
  const files = {
    'node_modules/bags/bag.js': 'exports.Bag = class Bag { items = []; size = 0; add() {} };',
    'node_modules/bags/base.js': "module.exports = Object.values(require('./bag'))[0];",
    'node_modules/bags/index.js': `module.exports = class Sack extends require('./base') {
      constructor(size) { super(); this.size = size; } };`,
    'main.js': "const Sack = require('bags'); new Sack(0).add(); globalThis.kept = new Sack(1);",
  };
  assert.match(new Project(context, files).check(1, 'bag.als --break Bag.*', 'node main.js'), /Counted/);
});

test('a qualifier picks one class, and a dependency needs one', (context) => {
  const bag = (method) => `module.exports = class Bag { ${method}() {} }; function tidy() {}`;
  const project = new Project(context, {
    'node_modules/other/index.js': bag('theirs'),
    'lib/bag.js': bag('ours'),
    'main.js': "new (require('other'))().theirs(); new (require('./lib/bag.js'))().ours();",
  });
  const methods = (name) => story(project.capture(`--break ${name}`, 'node main.js'));
  assert.deepEqual(methods('lib.bag.Bag.*'), ['Bag.constructor', 'Bag.ours']);
  assert.deepEqual(methods('other.Bag.*'), ['Bag.constructor', 'Bag.theirs']);
  assert.match(project.check(2, 'bag.als --break absent.Bag.*', 'node main.js'), /whose path does not have/);
  project.write({ 'lib/bag.js': 'module.exports = class { ours() {} };' });
  assert.match(project.check(2, 'bag.als --break tidy', 'node main.js'), /`index.tidy`/);
});

for (const [name, statement, options] of [
  ['for await', 'l: for await (const x of [1]) continue l;', {}],
  ['await using', '{ await using lock = { async [Symbol.asyncDispose]() {} } }', from(24)],
]) {
  test(`a call is suspended in \`${name}\`, and not after it`, options, (context) => {
    const main = `class Bag { async flush() { ${statement} this.inner(); } inner() {} outer() {} }
      const bag = new Bag(); bag.flush(); bag.outer();`;
    const dumps = new Project(context, { 'main.js': main }).capture('--break Bag.*', 'node main.js');
    assert.deepEqual(story(dumps), ['Bag.constructor', 'Bag.outer', 'Bag.flush']);
  });
}

test('a contract sees the objects that its call removed', (context) => {
  const project = new Project(context, {
    'box.als':
      "sig Box { var parent: lone Box, var children: set Box }\npred clear[b: Box] { no b.children' and no b.children.parent' }",
    'box.toml': '[[contract]]\nat = "Box.clear"\npred = "clear"',
    'main.js': `class Box {
        parent = null;
        children = [];
        clear() { for (const child of this.children.splice(0)) if (!process.argv.includes('buggy')) child.parent = null; }
      }
      const crate = new Box();
      crate.children.push(Object.assign(new Box(), { parent: crate }));
      const watching = process.argv.includes('hook') && require('embee').watch('box.als', Box);
      crate.clear();
      if (watching) watching.stop();`,
  });
  const [, exit] = project.capture('--spec box.als', 'node main.js buggy');
  assert.deepEqual(exit.detached[0].fields.parent, exit.roots.this);
  project.check(0, 'box.als', 'node main.js');
});
