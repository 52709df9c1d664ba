package embee.walk;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the static fields and classes that were named, once the program has loaded them. */
final class StaticRoots {
    private final Jvm jvm;
    private final List<String> names;
    private final Map<String, Field> found = new HashMap<>();
    private final Map<String, Search> searches = new HashMap<>();

    private record Search(List<Class<?>> found, int among) {}

    StaticRoots(Jvm jvm, List<String> names) {
        this.jvm = jvm;
        this.names = names;
    }

    /** Null while the class is not loaded. A bare name is looked for in the watched class. */
    Field find(String name, String watchedClass) {
        Field field = found.get(name);
        if (field == null) {
            field = search(name.indexOf('.') < 0 ? watchedClass : Names.owner(name), Names.member(name));
            found.put(name, field);
        }
        return field;
    }

    /** The names that a walk looked for and never found. */
    List<String> missing() {
        List<String> missing = new ArrayList<>();
        for (String name : names) {
            if (found.containsKey(name) && find(name, "") == null) {
                missing.add(name);
            }
        }
        return missing;
    }

    /** The loaded classes of a name. The search is repeated only while there is none and others are being loaded. */
    List<Class<?>> classes(String name) {
        Search last = searches.get(name);
        if (last != null && !last.found.isEmpty()) {
            return last.found;
        }
        Class<?>[] loaded = jvm.loadedClasses();
        List<Class<?>> named = new ArrayList<>();
        for (Class<?> type : last != null && last.among == loaded.length ? new Class<?>[0] : loaded) {
            if (Jvm.isJdk(type.getModule()) ? type.getName().equals(name) : Names.matches(name, type.getName())) {
                named.add(type);
            }
        }
        searches.put(name, new Search(named, loaded.length));
        return named;
    }

    private Field search(String className, String fieldName) {
        for (Class<?> type : classes(className)) {
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
                for (Field field : owner.getDeclaredFields()) {
                    if (field.getName().equals(fieldName) && Modifier.isStatic(field.getModifiers())) {
                        return field;
                    }
                }
            }
        }
        return null;
    }
}
