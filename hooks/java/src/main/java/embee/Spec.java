package embee;

import embee.hook.Checker;
import java.nio.file.Path;
import java.util.List;

/**
 * A specification with the options of {@code embee check}. It is immutable: each option gives a new one.
 *
 * <pre>{@code
 * static final Spec SHOP = Spec.of("shop.als").preds("settled").strict();
 *
 * SHOP.assertConforms(shop);
 * }</pre>
 */
public final class Spec {
    private final Path path;
    private final Path mapping;
    private final List<String> preds;
    private final boolean isStrict;

    private Spec(Path path, Path mapping, List<String> preds, boolean isStrict) {
        this.path = path;
        this.mapping = mapping;
        this.preds = preds;
        this.isStrict = isStrict;
    }

    /**
     * {@return the specification in a file} Its mapping is the file of the same name with {@code .toml}, if that exists.
     *
     * @param path the specification's file
     */
    public static Spec of(Path path) {
        return new Spec(path, null, List.of(), false);
    }

    /**
     * {@return the specification in a file}
     *
     * @param path the specification's file
     */
    public static Spec of(String path) {
        return of(Path.of(path));
    }

    /**
     * {@return this specification with another mapping}
     *
     * @param file the mapping file, or null for the default
     */
    public Spec mapping(Path file) {
        return new Spec(path, file, preds, isStrict);
    }

    /**
     * {@return this specification with predicates that must hold as well as the facts}
     *
     * @param names the predicates' names
     */
    public Spec preds(String... names) {
        return new Spec(path, mapping, List.of(names), isStrict);
    }

    /** {@return this specification, failing the test session if no check put some part of a fact to the test} */
    public Spec strict() {
        return new Spec(path, mapping, preds, true);
    }

    /**
     * Checks all that is reachable from an object.
     *
     * @param root the object to start from
     * @throws AssertionError with the explanation, unless the state is known to conform
     */
    public void assertConforms(Object root) {
        Checker.of(path, mapping, preds, isStrict).check(root);
    }
}
