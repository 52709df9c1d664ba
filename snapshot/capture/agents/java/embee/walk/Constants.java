package embee.walk;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collection;

/**
 * The enum constants that have state. Such a constant is written by its name, with a reference to an object that holds its
 * fields: <code>{"enum": "EARTH", "object": {"ref": 7}}</code>. That object names the constant in its field {@code $constant}.
 */
final class Constants {
    private Constants() {}

    /** Whether the constants of a class have fields, or getters that the specification may read. */
    static boolean haveObjects(Class<?> type, Collection<String> fieldNames, boolean hasCalls, Wanted wanted) {
        boolean mayReadGetter = false;
        for (String property : Getters.computed(type, fieldNames)) {
            mayReadGetter |= wanted.mayMention(property);
        }
        return hasCalls || mayReadGetter || !fieldNames.isEmpty();
    }

    /** Whether a field is the one in which the compiler keeps all the constants of an enum. */
    static boolean holdsAll(Field field) {
        return field.isSynthetic() && Modifier.isStatic(field.getModifiers())
                && field.getType().getComponentType() == field.getDeclaringClass();
    }

    static void writeName(Enum<?> constant, JsonWriter out) {
        out.raw("\"$constant\":{\"enum\":").string(constant.name()).raw('}');
    }
}
