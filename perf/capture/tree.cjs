// Builds a tree of N nodes, and prints how fast a capture at `checkpoint` walks it.
// With `private` after N, the links are #private fields.
'use strict';

class Node {
  constructor(key, left, right) {
    Object.assign(this, { key, left, right });
  }
}

class PrivateNode {
  #left;
  #right;
  constructor(key, left, right) {
    this.key = key;
    this.#left = left;
    this.#right = right;
  }
  children() {
    return [this.#left, this.#right];
  }
}

const Kind = process.argv[3] === 'private' ? PrivateNode : Node;

function build(low, high) {
  const middle = (low + high) >> 1;
  return low < high ? new Kind(middle, build(low, middle), build(middle + 1, high)) : null;
}

function checkpoint(root) {
  return root;
}

const size = Number(process.argv[2]);
const tree = build(0, size);
const start = performance.now();
checkpoint(tree);
console.log(`${Math.round((size * 1000) / (performance.now() - start))} objects a second`);
