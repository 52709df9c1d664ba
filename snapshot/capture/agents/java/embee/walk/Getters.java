package embee.walk;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/** The methods that supply a property on demand. */
final class Getters {
    private Getters() {}

    /**
     * The properties that a class has a getter for, but no field. A getter is {@code getTotal()}, {@code isPaid()}, or an
     * accessor such as {@code sides()} that a supertype leaves abstract, since a sibling class may well store that.
     * So is a test such as {@code overdue()}, which a subset signature may be named after.
     */
    static Set<String> computed(Class<?> type, Collection<String> fieldNames) {
        Set<String> stored = new HashSet<>();
        for (String name : fieldNames) {
            stored.add(loosely(name));
        }
        Set<String> computed = new TreeSet<>();
        for (Class<?> owner : Supertypes.of(type)) {
            for (Method method : Jvm.isJdk(owner.getModule()) ? new Method[0] : declaredMethods(owner)) {
                String property = isGetter(method) && !Modifier.isPrivate(method.getModifiers()) ? property(method) : null;
                if (property != null && !stored.contains(loosely(property)) && !stored.contains(loosely(method.getName()))) {
                    computed.add(property);
                }
            }
        }
        return computed;
    }

    /** The method {@code name()}, {@code getName()} or {@code isName()} of a class, ready to call; or null. */
    static Method find(Class<?> type, String name, Jvm jvm) {
        String capitalised = name.isEmpty() ? "" : Character.toUpperCase(name.charAt(0)) + name.substring(1);
        for (String candidate : List.of(name, "get" + capitalised, "is" + capitalised)) {
            for (Class<?> owner : Supertypes.of(type)) {
                for (Method method : declaredMethods(owner)) {
                    if (isGetter(method) && method.getName().equals(candidate)) {
                        jvm.opened(owner);
                        method.setAccessible(true);
                        return method;
                    }
                }
            }
        }
        return null;
    }

    private static Method[] declaredMethods(Class<?> type) {
        try {
            return type.getDeclaredMethods();
        } catch (LinkageError aSignatureNamesAnAbsentClass) {
            return new Method[0];
        }
    }

    private static boolean isGetter(Method method) {
        return method.getParameterCount() == 0 && method.getReturnType() != void.class
                && !Modifier.isStatic(method.getModifiers()) && !method.isSynthetic();
    }

    private static String property(Method method) {
        String name = method.getName();
        int prefix = name.startsWith("get") ? 3 : name.startsWith("is") ? 2 : 0;
        if (prefix > 0 && name.length() > prefix && Character.isUpperCase(name.charAt(prefix))) {
            return Character.toLowerCase(name.charAt(prefix)) + name.substring(prefix + 1);
        }
        return Modifier.isAbstract(method.getModifiers()) || method.getReturnType() == boolean.class ? name : null;
    }

    /** A mapping finds the field {@code _size} under the name {@code size}. */
    static String loosely(String name) {
        return name.replace("_", "").toLowerCase(Locale.ROOT);
    }
}
