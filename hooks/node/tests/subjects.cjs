// The classes under test. Each has a planted bug.
'use strict';

const { join } = require('node:path');

class Node {
  constructor(value, next) {
    this.value = value;
    this.next = next;
  }
}

/** `dropSecond` forgets to count. */
class Stack {
  #top = null;
  #size = 0;

  push(value) {
    this.#size += 1;
    this.#top = new Node(value, this.peek());
    return this;
  }

  peek() {
    return this.#top;
  }

  dropSecond() {
    this.#top.next = this.#top.next.next;
    return this;
  }

  async dropSecondLater() {
    await null;
    this.#top.next = null;
  }

  size() {
    return this.#size;
  }
}

/** Adding 13 adds 14, and adding -2 changes the count before it fails. */
class Counter {
  count = 0;

  add(amount) {
    this.count += amount + (amount === 13 || amount < 0 ? 1 : 0);
    if (amount < 0) throw new RangeError('negative');
    return this.count;
  }
}

const ROOT = join(__dirname, '../../..');
const STACK = join(ROOT, 'fixtures/hooks/stack.als');
const CONTRACT = join(ROOT, 'fixtures/hooks/contract.als');

module.exports = { CONTRACT, Counter, ROOT, STACK, Stack };
