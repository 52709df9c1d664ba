import embee.Spec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Assertions;

/** Checks objects against specifications that are written in the tests. */
final class Verdicts {
    /** Holders for the values under test. They are classes, so that equal ones stay apart. */
    static final class Box {
        final Object v;

        Box(Object v) {
            this.v = v;
        }
    }

    static final class Two {
        final Object a;
        final Object b;

        Two(Object a, Object b) {
            this.a = a;
            this.b = b;
        }
    }

    private Verdicts() {}

    static void assertVerdict(String verdict, String spec, Object root) {
        assertVerdict(verdict, spec, "", root);
    }

    static void assertVerdict(String verdict, String spec, String mapping, Object root) {
        String report = "conforms";
        try {
            Spec.of(write(spec, ".als")).mapping(write(mapping, ".toml")).assertConforms(root);
        } catch (AssertionError failure) {
            report = failure.getMessage();
        }
        Assertions.assertTrue(report.startsWith(verdict), "expected " + verdict + ", but found " + report);
    }

    private static Path write(String text, String ending) {
        try {
            Path file = Files.createTempFile("embee-test-", ending);
            file.toFile().deleteOnExit();
            return Files.writeString(file, text);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
