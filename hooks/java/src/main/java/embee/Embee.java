package embee;

import embee.hook.Checker;
import java.nio.file.Path;
import java.util.function.Function;

/** Checks objects against an Alloy specification, from any test framework. {@link Spec} has more options. */
public final class Embee {
    private Embee() {}

    /**
     * Has all later checks read the instances of a type, and of its subtypes, through a function. If it returns a collection,
     * a map or an array, that is the object's content. Any other result stands in the object's place. If it throws, the value
     * is unknown.
     *
     * @param <T> the type
     * @param type the class or interface
     * @param adapter gives the data that stands for an instance, and must not change it
     */
    public static <T> void adapt(Class<T> type, Function<? super T, ?> adapter) {
        Checker.adapt(type, instance -> adapter.apply(type.cast(instance)));
    }

    /**
     * Checks all that is reachable from an object. The mapping is the specification's name with {@code .toml}, if
     * that file exists.
     *
     * @param spec the path of the specification
     * @param root the object to start from
     * @param preds predicates that must hold as well as the facts
     * @throws AssertionError with the explanation, unless the state is known to conform
     */
    public static void assertConforms(String spec, Object root, String... preds) {
        assertConforms(Path.of(spec), null, root, preds);
    }

    /**
     * As {@link #assertConforms(String, Object, String...)}, with a path.
     *
     * @param spec the specification
     * @param root the object to start from
     */
    public static void assertConforms(Path spec, Object root) {
        assertConforms(spec, null, root);
    }

    /**
     * As {@link #assertConforms(String, Object, String...)}, with a mapping file.
     *
     * @param spec the specification
     * @param mapping the mapping file, or null for the default
     * @param root the object to start from
     * @param preds predicates that must hold as well as the facts
     */
    public static void assertConforms(Path spec, Path mapping, Object root, String... preds) {
        Spec.of(spec).mapping(mapping).preds(preds).assertConforms(root);
    }
}
