package embee.rewrite;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** The constants that are appended to a class's pool. Each method returns the index of one. */
final class NewConstants {
    final Bytes bytes = new Bytes();
    int count;
    private final Map<String, Integer> indices = new HashMap<>();

    NewConstants(int count) {
        this.count = count;
    }

    int utf8(String text) {
        Bytes entry = new Bytes().u1(1);
        try {
            new DataOutputStream(entry).writeUTF(text);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
        return add(entry);
    }

    int integer(int value) {
        return add(new Bytes().u1(3).u4(value));
    }

    int type(String internalName) {
        return add(new Bytes().u1(7).u2(utf8(internalName)));
    }

    int method(String owner, String name, String descriptor) {
        int nameAndType = add(new Bytes().u1(12).u2(utf8(name)).u2(utf8(descriptor)));
        return add(new Bytes().u1(10).u2(type(owner)).u2(nameAndType));
    }

    private int add(Bytes entry) {
        String key = entry.toString(StandardCharsets.ISO_8859_1);
        if (!indices.containsKey(key)) {
            if (count == 0xFFFF) {
                throw new IllegalArgumentException("its constant pool is full");
            }
            bytes.append(entry);
            indices.put(key, count++);
        }
        return indices.get(key);
    }
}
