// Gathers a dump as bytes. Joining a string for each value would take most of a walk's time.
'use strict';

const CAPACITY = 1 << 16;
const LONGEST_INTEGER = 16;
const ZERO = 48;

class Output {
  #bytes = Buffer.allocUnsafe(CAPACITY);
  #length = 0;
  /** @type {(bytes: Buffer) => void} */
  #write = () => {};

  /** @param {(bytes: Buffer) => void} write Must copy the bytes if it keeps them. */
  start(write) {
    this.#write = write;
    this.#length = 0;
  }

  /** @param {string} text */
  text(text) {
    if (this.#length + text.length > CAPACITY) this.flush();
    const bytes = this.#bytes;
    let length = this.#length;
    let seen = text.length > CAPACITY ? 0xff : 0;
    for (let index = 0; index < text.length && seen < 0x80; index++) {
      const code = text.charCodeAt(index);
      seen |= code;
      bytes[length++] = code;
    }
    if (seen < 0x80) this.#length = length;
    else this.#encoded(text);
  }

  /** @param {number} value A safe integer that is not negative. */
  natural(value) {
    if (this.#length + LONGEST_INTEGER > CAPACITY) this.flush();
    let end = this.#length + 1;
    for (let power = 10; power <= value; power *= 10) end++;
    for (let at = end - 1, rest = value; at >= this.#length; at--) {
      const digit = rest % 10;
      this.#bytes[at] = ZERO + digit;
      rest = (rest - digit) / 10;
    }
    this.#length = end;
  }

  flush() {
    if (this.#length > 0) this.#write(this.#bytes.subarray(0, this.#length));
    this.#length = 0;
  }

  /** @param {string} text */
  #encoded(text) {
    const size = Buffer.byteLength(text);
    if (this.#length + size > CAPACITY) this.flush();
    if (size > CAPACITY) this.#write(Buffer.from(text));
    else this.#length += this.#bytes.write(text, this.#length);
  }
}

module.exports = { Output };
