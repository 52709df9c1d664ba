package embee.walk;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;

/** Writes JSON text as UTF-8. It takes no lock and allocates nothing, because the walk spends its time here. */
public final class JsonWriter {
    private static final int CHUNK = 1 << 15;
    private static final int LARGEST_KEPT = 1 << 20;
    private static final long FNV_BASIS = 0xCBF29CE484222325L;
    private static final long FNV_PRIME = 0x100000001B3L;

    private final OutputStream stream;
    private byte[] buffer;
    private int size;
    /** Where the text that is yet to be digested starts, or -1. */
    private int digestFrom = -1;
    private long digest;

    /** A writer that keeps its text. */
    public JsonWriter() {
        stream = null;
        buffer = new byte[256];
    }

    /** A writer that passes its text on whenever its buffer fills. */
    public JsonWriter(OutputStream stream) {
        this.stream = stream;
        buffer = new byte[CHUNK];
    }

    /** Adds ASCII text as it is. */
    public JsonWriter raw(String text) {
        reserve(text.length());
        for (int i = 0; i < text.length(); i++) {
            buffer[size++] = (byte) text.charAt(i);
        }
        return this;
    }

    public JsonWriter raw(char ascii) {
        reserve(1);
        buffer[size++] = (byte) ascii;
        return this;
    }

    public JsonWriter raw(byte[] json) {
        reserve(json.length);
        System.arraycopy(json, 0, buffer, size, json.length);
        size += json.length;
        return this;
    }

    /** Adds the comma that precedes every item but the first. */
    public JsonWriter item(long index) {
        return index > 0 ? raw(',') : this;
    }

    public JsonWriter number(long value) {
        if (value < 0) {
            return raw(Long.toString(value));
        }
        reserve(19);
        int digits = 1;
        for (long rest = value / 10; rest > 0; rest /= 10) {
            digits++;
        }
        for (int i = digits - 1; i >= 0; i--, value /= 10) {
            buffer[size + i] = (byte) ('0' + value % 10);
        }
        size += digits;
        return this;
    }

    public JsonWriter string(String text) {
        raw('"');
        for (int i = 0; i < text.length(); ) {
            int point = text.codePointAt(i);
            i += Character.charCount(point);
            codePoint(point);
        }
        return raw('"');
    }

    public JsonWriter strings(Iterable<String> texts) {
        raw('[');
        int count = 0;
        for (String text : texts) {
            item(count++).string(text);
        }
        return raw(']');
    }

    JsonWriter unknown() {
        return raw("{\"unknown\":true}");
    }

    JsonWriter startDigest() {
        digestFrom = size;
        digest = FNV_BASIS;
        return this;
    }

    /** A 64-bit hash (FNV-1a) of the text since {@link #startDigest}. */
    long endDigest() {
        for (int i = digestFrom; i < size; i++) {
            digest = (digest ^ buffer[i] & 0xFF) * FNV_PRIME;
        }
        digestFrom = -1;
        return digest;
    }

    public byte[] toBytes() {
        return Arrays.copyOf(buffer, size);
    }

    /** Adds the text that another writer keeps. */
    public JsonWriter append(JsonWriter other) {
        for (int from = 0; from < other.size; from += CHUNK) {
            int length = Math.min(CHUNK, other.size - from);
            reserve(length);
            System.arraycopy(other.buffer, from, buffer, size, length);
            size += length;
        }
        return this;
    }

    /** The length of the text that is kept. */
    int size() {
        return size;
    }

    byte[] bytesFrom(int start) {
        return Arrays.copyOfRange(buffer, start, size);
    }

    void truncate(int length) {
        size = length;
    }

    /** Drops the text, and the room that an unusually long one took. */
    JsonWriter clear() {
        buffer = buffer.length > LARGEST_KEPT ? new byte[CHUNK] : buffer;
        size = 0;
        digestFrom = -1;
        return this;
    }

    public void flush() {
        if (digestFrom >= 0) {
            endDigest();
            digestFrom = 0;
        }
        int length = size;
        size = 0;
        try {
            stream.write(buffer, 0, length);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    private void codePoint(int point) {
        reserve(6);
        if (point < 0x20 || point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
            raw("\\u").raw(Integer.toHexString(0x10000 | point).substring(1));
        } else if (point == '"' || point == '\\') {
            raw('\\').raw((char) point);
        } else if (point < 0x80) {
            buffer[size++] = (byte) point;
        } else {
            int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
            buffer[size++] = (byte) (0xFF80 >> trailing | point >> 6 * trailing);
            while (trailing-- > 0) {
                buffer[size++] = (byte) (0x80 | point >> 6 * trailing & 0x3F);
            }
        }
    }

    private void reserve(int length) {
        if (buffer.length - size < length && stream != null) {
            flush();
        }
        if (buffer.length - size < length) {
            buffer = Arrays.copyOf(buffer, Math.max(size + length, 2 * buffer.length));
        }
    }
}
