package embee.rewrite;

import java.io.ByteArrayOutputStream;

/** Big-endian output, as class files have it. */
final class Bytes extends ByteArrayOutputStream {
    Bytes u1(int value) {
        write(value);
        return this;
    }

    Bytes u2(int value) {
        return u1(value >> 8).u1(value);
    }

    Bytes u4(int value) {
        return u2(value >> 16).u2(value);
    }

    Bytes copy(byte[] source, int from, int to) {
        write(source, from, to - from);
        return this;
    }

    Bytes append(Bytes other) {
        return copy(other.buf, 0, other.count);
    }

    Bytes attribute(int name, Bytes content) {
        return u2(name).u4(content.count).append(content);
    }
}
