import { expect, test } from 'vitest';
import { assertConforms, watch } from '../index.js';
import { CONTRACT, Counter, STACK, Stack } from './subjects.cjs';

test('the planted bug is caught', () => {
  const stack = new Stack().push(1).push(2);
  assertConforms(STACK, stack);
  expect(() => assertConforms(STACK, stack.dropSecond())).toThrow('SizeIsCount');
});

test('a contract is checked', () => {
  const watching = watch(CONTRACT, Counter);
  expect(new Counter().add(1)).toBe(1);
  expect(() => new Counter().add(13)).toThrow('add');
  expect(() => watching.stop()).toThrow('add');
});
