import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import embee.Embee;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class AssertConformsTest {
    @TempDir Path folder;

    @AfterEach void useTheRealServer() {
        System.clearProperty("embee.bin");
        System.clearProperty("embee.timeout");
    }

    @Test void aPlantedBugFailsWithTheExplanationAndTheReplay() throws ReflectiveOperationException {
        Playlist broken = Lists.removeBadly(Lists.of(3));
        assertFails(() -> Embee.assertConforms(Lists.SPEC, broken), "LinksMirror", "embee check");
    }

    @Test void aSpecificationThatIsAbsentOrMatchesNothingFails() {
        assertFails(() -> Embee.assertConforms("absent.als", Lists.of(1)), "absent.als");
        assertThrows(AssertionError.class, () -> Embee.assertConforms(Lists.SPEC, new Object()));
    }

    @Test void aMappingReachesIntoTheJdk() throws IOException {
        Path spec = Files.writeString(folder.resolve("a b.als"), "sig Tree { size: Int } pred two { Tree.size = 2 }");
        Path mapping = Files.writeString(folder.resolve("jdk.toml"), "[sig]\nTree = \"TreeMap\"\n");
        Embee.assertConforms(spec, mapping, new TreeMap<>(Map.of(1, 1, 2, 2)), "two");
        assertFails(() -> Embee.assertConforms(spec, mapping, new TreeMap<>(Map.of(1, 1)), "two"), "two");
    }

    @Test void aServerThatIsKilledFailsOneCheckAndIsReplaced() {
        Embee.assertConforms(Lists.SPEC, Lists.of(2));
        for (ProcessHandle child : ProcessHandle.current().children().toList()) {
            child.destroyForcibly();
            child.onExit().join();
        }
        assertFails(() -> Embee.assertConforms(Lists.SPEC, Lists.of(2)), "serve` failed");
        Embee.assertConforms(Lists.SPEC, Lists.of(2));
    }

    @Test void aHungServerFailsAndIsKilled() throws IOException {
        useServer("echo $$ > \"$0.id\"; sleep 600");
        System.setProperty("embee.timeout", "0.1");
        assertFails(() -> Embee.assertConforms(Lists.SPEC, Lists.of(2)), "gave no answer in 2 s");
        long id = Long.parseLong(Files.readString(folder.resolve("server.id")).trim());
        assertEquals(false, ProcessHandle.of(id).map(server -> server.onExit().join().isAlive()).orElse(false));
    }

    @Test void aServerThatMakesNoSenseFails() throws IOException {
        useServer("while read -r line; do echo conforms; done");
        assertFails(() -> Embee.assertConforms(Lists.SPEC, Lists.of(2)), "serve` failed");
    }

    @Test void aTimeoutMustBeAPositiveNumber() {
        for (String text : new String[] {"soon", "0", "NaN"}) {
            System.setProperty("embee.timeout", text);
            assertFails(() -> Embee.assertConforms(Lists.SPEC, Lists.of(2)), "EMBEE_TIMEOUT", text);
        }
    }

    @Test void anAbsentBinaryFails() {
        System.setProperty("embee.bin", folder.resolve("absent").toString());
        assertFails(() -> Embee.assertConforms(Lists.SPEC, Lists.of(2)), "EMBEE_BIN");
    }

    private void useServer(String script) throws IOException {
        Path server = Files.writeString(folder.resolve("server"), "#!/bin/sh\n" + script + "\n");
        assertTrue(server.toFile().setExecutable(true));
        System.setProperty("embee.bin", server.toString());
    }

    private static void assertFails(Executable check, String... words) {
        String message = assertThrows(AssertionError.class, check).getMessage();
        for (String word : words) {
            assertTrue(message.contains(word), message);
        }
    }
}
