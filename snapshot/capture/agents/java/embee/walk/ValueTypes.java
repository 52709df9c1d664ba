package embee.walk;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;

/** Recognises the classes whose instances cannot change, and are equal when all their fields are. */
final class ValueTypes {
    private static final Set<String> ENTRIES = Set.of(
            "java.util.KeyValueHolder", "java.util.AbstractMap$SimpleImmutableEntry",
            "com.google.common.collect.ImmutableEntry");

    private ValueTypes() {}

    static boolean isValueType(Class<?> type, boolean isContainer) {
        try {
            if (Jvm.isJdk(type.getModule()) || ENTRIES.contains(Names.unshaded(type.getName()))) {
                return ENTRIES.contains(Names.unshaded(type.getName()));
            }
            return isFrozen(type) && (isFromGenerator(type) || !isContainer && hasOwnEquality(type));
        } catch (NoSuchMethodException | IOException | LinkageError unreadable) {
            return false;
        }
    }

    /**
     * Whether the program declares both methods, as the compiler does for a record. An {@code equals} may compare fewer
     * fields than there are, but objects that agree in all of them are equal unless it compares only identities.
     */
    private static boolean hasOwnEquality(Class<?> type) throws NoSuchMethodException, IOException {
        Class<?> owner = type.getMethod("equals", Object.class).getDeclaringClass();
        if (Jvm.isJdk(owner.getModule()) || Jvm.isJdk(type.getMethod("hashCode").getDeclaringClass().getModule())) {
            return false;
        }
        try (InputStream file = owner.getResourceAsStream("/" + owner.getName().replace('.', '/') + ".class")) {
            for (Method method : file == null ? Set.<Method>of() : new ClassFile(file.readAllBytes()).methods) {
                if (method.name.equals("equals") && method.parameterTypeNames().equals(List.of("java.lang.Object"))) {
                    return !method.hasCode() || method.looksInside();
                }
            }
        }
        return true;
    }

    /** AutoValue names its classes, a Scala case class is a {@code Product}, and a Kotlin data class has components. */
    private static boolean isFromGenerator(Class<?> type) {
        if (Names.member(type.getName()).startsWith("AutoValue_") || Supertypes.named(type, Set.of("scala.Product")) != null) {
            return true;
        }
        int marks = 0;
        for (var method : type.getDeclaredMethods()) {
            marks += method.getName().equals("component1") || method.getName().equals("copy$default") ? 1 : 0;
        }
        return marks == 2;
    }

    private static boolean isFrozen(Class<?> type) {
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) && !Modifier.isFinal(field.getModifiers())) {
                    return false;
                }
            }
        }
        return true;
    }
}
