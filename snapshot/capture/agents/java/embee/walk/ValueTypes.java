package embee.walk;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Set;

/** Recognises the classes whose instances cannot change, and are equal exactly when all their fields are. */
final class ValueTypes {
    private static final Set<String> ENTRIES = Set.of(
            "java.util.KeyValueHolder", "java.util.AbstractMap$SimpleImmutableEntry",
            "com.google.common.collect.ImmutableEntry");

    private ValueTypes() {}

    static boolean isValueType(Class<?> type) {
        try {
            if (type.isRecord()) {
                return !Jvm.isJdk(type.getModule()) && hasGeneratedEquals(type);
            }
            return ENTRIES.contains(Names.unshaded(type.getName())) || isFromGenerator(type) && isFrozen(type);
        } catch (NoSuchMethodException | IOException | LinkageError unreadable) {
            return false;
        }
    }

    /** The compiler's {@code equals} is final. A written one can be too, so the code has the last word if it is at hand. */
    private static boolean hasGeneratedEquals(Class<?> record) throws NoSuchMethodException, IOException {
        if (!Modifier.isFinal(record.getDeclaredMethod("equals", Object.class).getModifiers())) {
            return false;
        }
        try (InputStream file = record.getResourceAsStream("/" + record.getName().replace('.', '/') + ".class")) {
            for (Method method : file == null ? Set.<Method>of() : new ClassFile(file.readAllBytes()).methods) {
                if (method.name.equals("equals") && method.parameterTypeNames().toString().equals("[java.lang.Object]")) {
                    return method.isGeneratedEquals();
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
        for (var method : Jvm.isJdk(type.getModule()) ? new java.lang.reflect.Method[0] : type.getDeclaredMethods()) {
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
