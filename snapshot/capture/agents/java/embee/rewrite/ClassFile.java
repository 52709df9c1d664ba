package embee.rewrite;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;

/**
 * A class file, read in place (JVM specification, chapter 4). Only the code of probed methods is rebuilt, and the
 * constant pool only grows, so the rest is copied unread and one rewriter serves every version of the JDK.
 */
public final class ClassFile {
    private static final int POOL_COUNT = 8;
    private static final int UTF8 = 1;

    public final String name;
    /** Null if the compiler left it out. */
    public final String sourceFile;
    /** True of an interface too. */
    public final boolean isAbstract;
    public final List<Method> methods = new ArrayList<>();

    final byte[] bytes;
    final int thisClass;
    final NewConstants constants;
    /** The class that the probes call, as class files name it. */
    String probeClass;
    private final int[] constantOffsets;
    private final int poolEnd;

    /** The content of an attribute lies from {@code start} to {@code end}. */
    record Attribute(String name, int nameIndex, int start, int end) {}

    public ClassFile(byte[] bytes) {
        this(bytes, true);
    }

    private ClassFile(byte[] bytes, boolean readsMembers) {
        this.bytes = bytes;
        constantOffsets = new int[u2(POOL_COUNT)];
        constants = new NewConstants(constantOffsets.length);
        poolEnd = readPool();
        isAbstract = Modifier.isAbstract(u2(poolEnd));
        thisClass = u2(poolEnd + 2);
        name = className(thisClass);
        int fields = poolEnd + 8 + 2 * u2(poolEnd + 6);
        Attribute source = readsMembers ? find(attributes(readMembers(readMembers(fields, false), true)), "SourceFile") : null;
        sourceFile = source == null ? null : utf8(u2(source.start));
    }

    /** The names of the superclass and the interfaces that a class file states. */
    public static List<String> supertypes(byte[] bytes) {
        ClassFile file = new ClassFile(bytes, false);
        List<String> names = new ArrayList<>();
        if (file.u2(file.poolEnd + 4) != 0) {
            names.add(file.className(file.u2(file.poolEnd + 4)));
        }
        for (int i = 0; i < file.u2(file.poolEnd + 6); i++) {
            names.add(file.className(file.u2(file.poolEnd + 8 + 2 * i)));
        }
        return names;
    }

    /** The class with its methods' probes in place; null if there are none. */
    public byte[] rewrite(Route route) {
        probeClass = route.target().getName().replace('.', '/');
        Bytes body = new Bytes();
        int copied = poolEnd;
        for (Method method : methods) {
            if (method.isProbed()) {
                body.copy(bytes, copied, method.code.start - 6);
                body.attribute(method.code.nameIndex, new CodeRewriter(method).rewrite());
                copied = method.code.end;
            }
        }
        if (copied == poolEnd) {
            return null;
        }
        Bytes out = new Bytes().copy(bytes, 0, POOL_COUNT).u2(constants.count).copy(bytes, POOL_COUNT + 2, poolEnd);
        return out.append(constants.bytes).append(body).copy(bytes, copied, bytes.length).toByteArray();
    }

    int u1(int at) {
        return bytes[at] & 0xFF;
    }

    int u2(int at) {
        return u1(at) << 8 | u1(at + 1);
    }

    int u4(int at) {
        return u2(at) << 16 | u2(at + 2);
    }

    String utf8(int index) {
        int at = constantOffsets[index];
        try {
            return DataInputStream.readUTF(new DataInputStream(new ByteArrayInputStream(bytes, at, u2(at) + 2)));
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    private String className(int index) {
        return utf8(u2(constantOffsets[index])).replace('/', '.');
    }

    /** Whether a {@code RuntimeVisibleAnnotations} attribute names a type. A false yes needs a value that spells its index. */
    boolean mentions(Attribute annotations, String descriptor) {
        for (int at = annotations.start + 2; at + 2 <= annotations.end; at++) {
            int offset = u2(at) < constantOffsets.length ? constantOffsets[u2(at)] : 0;
            if (offset > 0 && u1(offset - 1) == UTF8 && utf8(u2(at)).equals(descriptor)) {
                return true;
            }
        }
        return false;
    }

    String methodName(int reference) {
        return utf8(u2(constantOffsets[u2(constantOffsets[reference] + 2)]));
    }

    List<Attribute> attributes(int countAt) {
        List<Attribute> attributes = new ArrayList<>();
        for (int left = u2(countAt), at = countAt + 2; left > 0; left--) {
            int end = at + 6 + u4(at + 2);
            attributes.add(new Attribute(utf8(u2(at)), u2(at), at + 6, end));
            at = end;
        }
        return attributes;
    }

    static Attribute find(List<Attribute> attributes, String name) {
        for (Attribute attribute : attributes) {
            if (attribute.name.equals(name)) {
                return attribute;
            }
        }
        return null;
    }

    private int readPool() {
        int at = POOL_COUNT + 2;
        for (int index = 1; index < constantOffsets.length; index++) {
            int tag = u1(at++);
            constantOffsets[index] = at;
            at += switch (tag) {
                case UTF8 -> 2 + u2(at);
                case 7, 8, 16, 19, 20 -> 2;
                case 15 -> 3;
                case 3, 4, 9, 10, 11, 12, 17, 18 -> 4;
                case 5, 6 -> 8;
                default -> throw new IllegalArgumentException("a constant has the unknown tag " + tag);
            };
            index += tag == 5 || tag == 6 ? 1 : 0;
        }
        return at;
    }

    private int readMembers(int countAt, boolean areMethods) {
        int at = countAt + 2;
        for (int left = u2(countAt); left > 0; left--) {
            List<Attribute> attributes = attributes(at + 6);
            if (areMethods) {
                methods.add(new Method(this, u2(at), utf8(u2(at + 2)), utf8(u2(at + 4)), attributes));
            }
            at = attributes.isEmpty() ? at + 8 : attributes.get(attributes.size() - 1).end;
        }
        return at;
    }
}
