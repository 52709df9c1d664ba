import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import embee.Embee;
import embee.junit.Conforms;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A large structure that is checked again is sent as changes, which give the verdicts that whole dumps do. */
class ChangesTest {
    private static final String CRATE = "hooks/java/src/test/resources/crate.als";

    @TempDir Path folder;

    @Conforms(spec = CRATE)
    static final class Removals {
        @Test void resets() {
            emptied().clear(true);
        }

        @Test void forgets() {
            emptied().clear(false);
        }

        /** A crate that has been cleared twice, which gives it a shadow, and then filled again. */
        private static ExtensionTest.Crate emptied() {
            ExtensionTest.Crate crate = new ExtensionTest.Crate();
            for (int i = 1; i <= 100; i++) {
                crate.add(new ExtensionTest.Crate());
                if (i % 40 == 0) {
                    crate.clear(true);
                }
            }
            return crate;
        }
    }

    @Conforms(spec = Lists.SPEC, watch = "Playlist.*")
    static final class States {
        @Test void correct() {
            Lists.of(40).remove("track 1");
        }

        @Test void buggy() throws ReflectiveOperationException {
            Lists.removeBadly(Lists.of(40));
        }
    }

    @BeforeEach void recordRequests() throws IOException {
        Path server = Files.writeString(folder.resolve("server"), "#!/bin/sh\ntee \"$0.log\" | \"${EMBEE_BIN:-embee}\" serve\n");
        assertTrue(server.toFile().setExecutable(true));
        System.setProperty("embee.bin", server.toString());
    }

    @AfterEach void stopRecording() {
        System.clearProperty("embee.bin");
    }

    @Test void repeatedAssertionsFollowDamageAndRepair() throws ReflectiveOperationException, IOException {
        Playlist playlist = Lists.of(40);
        List<Playlist.Track> tracks = new ArrayList<>();
        for (var track = (Playlist.Track) Lists.field("first").get(playlist); track != null; track = track.next) {
            tracks.add(track);
        }
        Random random = new Random(1);
        for (int step = 0; step < 20; step++) {
            int at = 1 + random.nextInt(tracks.size() - 1);
            tracks.get(at).prev = tracks.get(at);
            String report = assertThrows(AssertionError.class, () -> Embee.assertConforms(Lists.SPEC, playlist)).getMessage();
            assertTrue(report.contains("LinksMirror"), report);
            tracks.get(at).prev = tracks.get(at - 1);
            Embee.assertConforms(Lists.SPEC, playlist);
        }
        assertTrue(changes() >= 30);
    }

    @Test void aScanThatHasBeenCompiledSeesDamage() throws ReflectiveOperationException {
        Playlist playlist = Lists.of(2000);
        for (int step = 0; step < 120; step++) {
            Embee.assertConforms(Lists.SPEC, playlist);
        }
        ((Playlist.Track) Lists.field("last").get(playlist)).prev = null;
        assertThrows(AssertionError.class, () -> Embee.assertConforms(Lists.SPEC, playlist));
    }

    @Test void aContractSeesWhatItsCallRemoved() throws IOException {
        Map<String, String> failures = ExtensionTest.run(Removals.class, 2);
        assertEquals(Set.of("forgets()"), failures.keySet(), failures::toString);
        assertTrue(changes() >= 4);
    }

    @Test void aWatchedMethodFailsItsTest() throws IOException {
        Map<String, String> failures = ExtensionTest.run(States.class, 2);
        assertEquals(Set.of("buggy()"), failures.keySet(), failures::toString);
        assertTrue(changes() >= 20);
    }

    @Test void aStructureCanStillBeCollected() {
        Playlist playlist = Lists.of(40);
        for (int step = 0; step < 3; step++) {
            Embee.assertConforms(Lists.SPEC, playlist);
        }
        WeakReference<Object> dropped = new WeakReference<>(playlist);
        playlist = null;
        System.gc();
        assertTrue(dropped.refersTo(null));
    }

    private long changes() throws IOException {
        return Files.readAllLines(folder.resolve("server.log")).stream().filter(line -> line.startsWith("{\"change\":")).count();
    }
}
