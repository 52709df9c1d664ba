import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import embee.Embee;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** With no test framework to tell it of the session's end, the hook reviews its checks when the JVM ends. */
class ReviewTest {
    @TempDir Path folder;

    static final class Program {
        public static void main(String[] args) {
            Embee.assertConforms(args[0], Lists.of(1));
            Runtime.getRuntime().addShutdownHook(new Thread(Program::endSlowly));
        }

        private static void endSlowly() {
            java.util.concurrent.locks.LockSupport.parkNanos(500_000_000);
            System.out.println("the other hook ended");
        }
    }

    @Test void anUntestedFactFailsOnlyAStrictSession() throws IOException, InterruptedException {
        assertEnds(0, Lists.SPEC, "-Dembee.strict=false");
        assertEnds(1, Lists.SPEC, "-Dembee.strict=true", "LinksMirror", "the other hook ended");
    }

    @Test void aSignatureThatNeverMatchedIsReported() throws IOException, InterruptedException {
        Path spec = Files.writeString(folder.resolve("a.als"), "sig Playlist { size: Int } sig Album { year: Int }");
        assertEnds(1, spec.toString(), "-Dembee.strict=true", "Album");
    }

    private static void assertEnds(int status, String spec, String option, String... words)
            throws IOException, InterruptedException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String classes = System.getProperty("java.class.path");
        Process jvm = new ProcessBuilder(java, option, "-cp", classes, Program.class.getName(), spec)
                .redirectErrorStream(true)
                .start();
        String output = new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(status, jvm.waitFor(), output);
        for (String word : words) {
            assertTrue(output.contains(word), output);
        }
    }
}
