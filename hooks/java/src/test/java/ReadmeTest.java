import embee.Embee;
import org.junit.jupiter.api.Test;

/** The lines that the README shows. */
class ReadmeTest {
    @Test void staysWellFormed() {
        Playlist playlist = new Playlist();
        playlist.add("Prelude");
        Embee.assertConforms("fixtures/list/spec.als", playlist);
    }
}
