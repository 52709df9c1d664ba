package embee.walk;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the static fields that were named as roots, once the program has loaded their classes. */
final class StaticRoots {
    private final Jvm jvm;
    private final List<String> names;
    private final Map<String, Field> found = new HashMap<>();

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

    private Field search(String className, String fieldName) {
        for (Class<?> type : jvm.loadedClasses()) {
            boolean isNamed = Jvm.isJdk(type.getModule())
                    ? type.getName().equals(className)
                    : Names.matches(className, type.getName());
            for (Class<?> owner = isNamed ? type : null; owner != null; owner = owner.getSuperclass()) {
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
