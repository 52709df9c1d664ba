package embee.watch;

import embee.rewrite.ClassFile;
import embee.walk.Jvm;
import embee.walk.Supertypes;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Finds the supertypes of a class that is being loaded. The JVM loads those only afterwards, and one that the transformer
 * loaded itself would get no probes, so their class files are read instead.
 */
final class Hierarchy {
    /** The names of the program's supertypes of a class, and the JDK's. */
    record Above(Set<String> names, Set<Class<?>> jdk) {}

    private static final List<String> JDK_PREFIXES = List.of("java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.");

    private final Map<String, List<String>> direct = new ConcurrentHashMap<>();

    Above of(String name, byte[] bytes, ClassLoader loader) {
        direct.put(name, ClassFile.supertypes(bytes));
        Above above = new Above(new HashSet<>(), new HashSet<>());
        Deque<String> pending = new ArrayDeque<>(direct.get(name));
        while (!pending.isEmpty()) {
            String next = pending.remove();
            Class<?> jdk = jdkClass(next);
            if (jdk != null) {
                above.jdk.addAll(Supertypes.of(jdk));
            } else if (above.names.add(next)) {
                pending.addAll(directlyAbove(next, loader));
            }
        }
        return above;
    }

    private List<String> directlyAbove(String name, ClassLoader loader) {
        if (!direct.containsKey(name)) {
            ClassLoader finder = loader == null ? ClassLoader.getPlatformClassLoader() : loader;
            try (InputStream file = finder.getResourceAsStream(name.replace('.', '/') + ".class")) {
                direct.put(name, file == null ? List.of() : ClassFile.supertypes(file.readAllBytes()));
            } catch (IOException | RuntimeException unreadable) {
                // The class's first instance will show what it extends.
                return List.of();
            }
        }
        return direct.get(name);
    }

    private static Class<?> jdkClass(String name) {
        for (String prefix : JDK_PREFIXES) {
            try {
                Class<?> type = name.startsWith(prefix) ? Class.forName(name, false, ClassLoader.getPlatformClassLoader()) : null;
                if (type != null && Jvm.isJdk(type.getModule())) {
                    return type;
                }
            } catch (ClassNotFoundException aLibrarysAfterAll) {
                return null;
            }
        }
        return null;
    }
}
