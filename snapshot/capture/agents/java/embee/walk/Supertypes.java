package embee.walk;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;

/** The classes and interfaces above a class. Libraries are recognised by name, since the agent cannot link to them. */
public final class Supertypes {
    private Supertypes() {}

    /** The class itself and all its supertypes but {@code Object}, the nearest first. */
    public static Set<Class<?>> of(Class<?> type) {
        Set<Class<?>> found = new LinkedHashSet<>();
        Deque<Class<?>> pending = new ArrayDeque<>();
        pending.add(type);
        while (!type.isArray() && !pending.isEmpty()) {
            Class<?> next = pending.remove();
            if (next != Object.class && found.add(next)) {
                pending.add(next.getSuperclass() == null ? Object.class : next.getSuperclass());
                Collections.addAll(pending, next.getInterfaces());
            }
        }
        return found;
    }

    /** The nearest of a class and its supertypes that has one of these full names, or null. */
    static Class<?> named(Class<?> type, Collection<String> names) {
        for (Class<?> supertype : of(type)) {
            if (names.contains(Names.unshaded(supertype.getName()))) {
                return supertype;
            }
        }
        return null;
    }
}
