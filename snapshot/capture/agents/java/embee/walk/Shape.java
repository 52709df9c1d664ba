package embee.walk;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** How the instances of one class are dumped, worked out once. */
final class Shape {
    final Class<?> type;
    /** Null unless the instances are values. */
    final Scalars.Kind scalar;
    final boolean isContainer;
    final byte[] quotedName;
    /** The last walk that listed the type. */
    long walk;

    /** Null for a library class whose inside is left out. */
    Field[] fields;
    /** The JSON text that precedes each field's value. */
    byte[][] keys;
    /** False if reflection could not list the fields, because the class of one is missing. */
    boolean isComplete = true;
    final List<Field> statics = new ArrayList<>();
    private byte[] supers;

    Shape(Class<?> type, Wanted wanted, Jvm jvm) {
        this.type = type;
        scalar = Scalars.kind(type);
        quotedName = new JsonWriter().string(type.getTypeName()).toBytes();
        boolean isObject = scalar == null && !type.isArray() && !type.isInterface();
        isContainer = isObject && Containers.base(type) != null;
        try {
            if (isObject && !type.isHidden() && !ClassLoader.class.isAssignableFrom(type)) {
                findFields(wanted, jvm);
            }
            for (Field field : wanted.hasStatics() ? type.getDeclaredFields() : new Field[0]) {
                if (Modifier.isStatic(field.getModifiers()) && wanted.isStatic(field)) {
                    statics.add(field);
                }
            }
        } catch (LinkageError missingClass) {
            isComplete = false;
        }
    }

    /** The names of all superclasses and interfaces, as a JSON array. */
    byte[] supers() {
        if (supers == null) {
            Set<String> names = new LinkedHashSet<>();
            Deque<Class<?>> pending = new ArrayDeque<>(List.of(type));
            while (!type.isArray() && !pending.isEmpty()) {
                Class<?> next = pending.remove();
                if (next != Object.class && names.add(next.getName())) {
                    pending.add(next.getSuperclass() == null ? Object.class : next.getSuperclass());
                    Collections.addAll(pending, next.getInterfaces());
                }
            }
            names.remove(type.getName());
            supers = new JsonWriter().strings(names).toBytes();
        }
        return supers;
    }

    private void findFields(Wanted wanted, Jvm jvm) {
        boolean showsInternals = wanted.hasInternals(type);
        List<Field> found = new ArrayList<>();
        List<byte[]> foundKeys = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) && isShown(field, showsInternals)) {
                    String name = field.getName();
                    String key = names.add(name) ? name : Names.member(Names.dotted(owner.getName())) + "." + name;
                    foundKeys.add(new JsonWriter().item(found.size()).string(key).raw(':').toBytes());
                    found.add(jvm.accessible(field));
                }
            }
        }
        if (!found.isEmpty() || !Jvm.isJdk(type.getModule())) {
            fields = found.toArray(new Field[0]);
            keys = foundKeys.toArray(new byte[0][]);
        }
    }

    /** Of the JDK's fields, only those that hold the program's data are shown unasked. */
    private static boolean isShown(Field field, boolean showsInternals) {
        Class<?> owner = field.getDeclaringClass();
        String name = field.getName();
        if (!Jvm.isJdk(owner.getModule())) {
            return true;
        } else if (owner == Reference.class || owner == Throwable.class) {
            return name.equals("referent") || name.equals("detailMessage");
        } else if (showsInternals) {
            return !(Map.class.isAssignableFrom(owner) && Containers.VIEW_CACHES.contains(name));
        } else if (Map.Entry.class.isAssignableFrom(owner)) {
            return name.equals("key") || name.equals("value") || name.equals("val");
        }
        return owner.getPackageName().equals("java.util.concurrent.atomic");
    }
}
