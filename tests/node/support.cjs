// Runs `embee` on small projects. They lie below `target/`, and see the packages of `scripts/node-tools`.
'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');

const ROOT = join(__dirname, '../..');
const PACKAGES = join(ROOT, 'scripts/node-tools/node_modules');
const requireTool = createRequire(PACKAGES);
const EMBEE = process.env.EMBEE_BIN ?? join(ROOT, 'target/debug/embee');
const BAG = 'sig Bag { items: seq Int, size: one Int }\nfact Counted { all b: Bag | b.size = #b.items }\n';
/** An empty bag conforms to this, but does not put its fact to the test. */
const POSITIVE = 'sig Bag { items: seq Int }\nfact Positive { all b: Bag, item: b.items.elems | item > 0 }\n';

class Project {
  /** More variables for the programs that it runs. */
  env = {};

  /** `files` are texts by name. `fixture` is a folder of `fixtures/node` to start from. */
  constructor(context, files, fixture) {
    fs.mkdirSync(join(ROOT, 'target'), { recursive: true });
    const outer = fs.mkdtempSync(join(ROOT, 'target/node test '));
    context.after(() => fs.rmSync(outer, { recursive: true }));
    fs.symlinkSync(PACKAGES, join(outer, 'node_modules'));
    this.folder = join(outer, 'project');
    const copy = (from, to) => fs.cpSync(join(ROOT, from), join(this.folder, to), { recursive: true });
    if (fixture) copy(`fixtures/node/${fixture}`, '.');
    for (const name of fs.readdirSync(join(ROOT, 'hooks/node')).filter((name) => name.includes('.'))) {
      copy(`hooks/node/${name}`, `node_modules/embee/${name}`);
    }
    copy('snapshot/capture/agents/node', 'node_modules/embee/agent');
    if (!fs.existsSync(join(this.folder, 'package.json'))) this.write({ 'package.json': '{}' });
    this.write({ 'bag.als': BAG, ...files });
  }

  write(files) {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(this.folder, name)), { recursive: true });
      fs.writeFileSync(join(this.folder, name), text);
    }
  }

  /** Runs a program that must end with a status, and gives all that it printed. */
  run(status, [program, ...args]) {
    const PATH = `${process.env.PATH}:${join(PACKAGES, '.bin')}`;
    const env = {
      ...process.env,
      ...this.env,
      PATH,
      EMBEE_BIN: EMBEE,
      NODE_TEST_CONTEXT: undefined,
      NO_COLOR: '1',
    };
    const options = { cwd: this.folder, env, encoding: 'utf8', timeout: 600_000 };
    const done = spawnSync(program === 'embee' ? EMBEE : program, args, options);
    assert.equal(done.status, status, `${done.error ?? ''}${done.stdout}${done.stderr}`);
    return done.stdout + done.stderr;
  }

  /** `embee run`, with options and a command that are split at spaces. */
  check(status, options, command) {
    return this.run(status, ['embee', 'run', ...options.split(' '), '--', ...command.split(' ')]);
  }

  /** The dumps of `embee capture`. What it printed is then in `output`. */
  capture(options, command) {
    const start = ['embee', 'capture', '--overwrite', '-o', 'dumps'];
    this.output = this.run(0, [...start, ...options.split(' '), '--', ...command.split(' ')]);
    const folder = join(this.folder, 'dumps');
    const names = fs.readdirSync(folder).filter((name) => /^\d+\.json$/.test(name));
    return names.sort().map((name) => {
      const text = fs.readFileSync(join(folder, name), 'utf8');
      return { ...JSON.parse(text), text };
    });
  }
}

/** A line for each dump: where it was taken, and the event unless that is an exit. */
function story(dumps) {
  return dumps.map(({ at, event }) => (event === 'exit' ? at : `${at} ${event}`));
}

/** The object to which a value of a dump refers. */
function objectOf(dump, { ref }) {
  return [...dump.objects, ...(dump.detached ?? [])].find(({ id }) => id === ref);
}

/** Options that skip a test on a Node that is too old for what it tries. */
function from(major, minor = 0) {
  const [ownMajor, ownMinor] = process.versions.node.split('.').map(Number);
  const isOld = ownMajor < major || (ownMajor === major && ownMinor < minor);
  return { skip: isOld && `needs Node ${major}.${minor}` };
}

module.exports = { PACKAGES, POSITIVE, Project, ROOT, from, objectOf, requireTool, story };
