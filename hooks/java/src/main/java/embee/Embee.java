package embee;

import embee.hook.Checker;
import java.nio.file.Path;
import java.util.List;

/** Checks objects against an Alloy specification, from any test framework. */
public final class Embee {
    private Embee() {}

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
        Checker.of(spec, mapping, List.of(preds)).check(root);
    }
}
