package embee.walk;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;

/** Functions from the instances of some types to the plain data that stands for them. Adding one gives a new table. */
public final class Adapters {
    public static final Adapters NONE = new Adapters(Map.of());

    private final Map<Class<?>, Function<Object, ?>> byType;

    private Adapters(Map<Class<?>, Function<Object, ?>> byType) {
        this.byType = byType;
    }

    public Adapters with(Class<?> type, Function<Object, ?> adapter) {
        Map<Class<?>, Function<Object, ?>> grown = new LinkedHashMap<>(byType);
        grown.put(type, adapter);
        return new Adapters(grown);
    }

    /** The adapter of the nearest supertype that has one, or null. */
    Function<Object, ?> find(Class<?> type) {
        if (byType.isEmpty() || byType.containsKey(type)) {
            return byType.get(type);
        }
        for (Class<?> supertype : Supertypes.of(type)) {
            if (byType.containsKey(supertype)) {
                return byType.get(supertype);
            }
        }
        return null;
    }
}
