import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ConformanceError, EmbeeError, Spec, assertConforms, watch } from 'embee';
import { CONTRACT, Counter, ROOT, STACK, Stack } from './subjects.cjs';

function failure(action) {
  try {
    action();
  } catch (error) {
    assert(error instanceof ConformanceError, error);
    return error;
  }
  return assert.fail('no check failed');
}

test('a failure explains, and saves the dump', () => {
  const stack = new Stack().push(1).push(2);
  assertConforms(pathToFileURL(STACK), stack);
  const { message, result } = failure(() => assertConforms(STACK, stack.dropSecond()));
  assert.match(message, /SizeIsCount[^]*embee check/);
  assert(existsSync(result.saved));
  assert.equal(new Spec(STACK).check(result.saved).verdict, 'violation');
});

test('nothing passes by accident', () => {
  assert.equal(failure(() => assertConforms(STACK, 'no stack')).result.verdict, 'error');
  assert.throws(() => assertConforms('absent.als', new Stack()), EmbeeError);
  assert.throws(() => watch(STACK, Stack).stop(), /no watched method was called/);
});

test('a watch checks outermost calls, and ends', async () => {
  const { push } = Stack.prototype;
  const watching = watch(STACK, Stack);
  const stack = new Stack().push(1).push(2);
  assert.equal(watching.checks, 3);
  await assert.rejects(stack.dropSecondLater(), /SizeIsCount/);
  failure(() => watching.stop());
  assert.equal(Stack.prototype.push, push);
});

test('contracts are checked on return and on failure', () => {
  const watching = watch(CONTRACT, Counter);
  const counter = new Counter();
  assert.equal(counter.add(2), 2);
  assert.throws(() => counter.add(-1), RangeError);
  const broken = (amount) =>
    failure(() => counter.add(amount)).result.report.dumps.flatMap((dump) => dump.violations)[0].constraint;
  assert.deepEqual([broken(13), broken(-2)], ['add', 'unchanged']);
  failure(() => watching.stop());
});

for (const page of ['README.md', 'docs/node-hook.md']) {
  test(`the lines in ${page} run`, () => {
    const blocks = [...readFileSync(join(ROOT, page), 'utf8').matchAll(/```js\n(import [^]*?)```/g)];
    assert(blocks.length > 0);
    const hook = `'${pathToFileURL(join(ROOT, 'hooks/node/index.js'))}'`;
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
    for (const [, block] of blocks) {
      execFileSync(process.execPath, ['--input-type=module'], {
        cwd: ROOT,
        env,
        input: block.replace("'embee'", hook),
      });
    }
  });
}

test('the benchmark runs', () => {
  const printed = execFileSync(process.execPath, [join(ROOT, 'perf/capture/hook.cjs')]);
  assert.match(String(printed), /by hand: /);
});
