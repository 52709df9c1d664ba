// Prints what checking a 40-node list costs through the Node hook, and by hand.
'use strict';

const assert = require('node:assert');
const { join } = require('node:path');
const { assertConforms } = require('../../hooks/node');

class Node {
  constructor(value, next) {
    this.value = value;
    this.next = next;
  }
}

class Stack {
  top = null;
  constructor(size) {
    this.size = size;
    for (let value = 0; value < size; value++) this.top = new Node(value, this.top);
  }
}

function byHand(stack) {
  const seen = new Set();
  for (let node = stack.top; node; node = node.next) {
    assert(!seen.has(node));
    seen.add(node);
  }
  assert(seen.size === stack.size);
}

const spec = join(__dirname, '../../fixtures/hooks/stack.als');
const forty = new Stack(40);
const checks = { embee: () => assertConforms(spec, forty), 'by hand': () => byHand(forty) };
for (const [name, check] of Object.entries(checks)) {
  const times = Float64Array.from({ length: 3000 }, () => {
    const start = performance.now();
    check();
    return performance.now() - start;
  });
  console.log(`${name}: ${(times.sort()[times.length / 2] * 1000).toFixed(1)} µs`);
}
