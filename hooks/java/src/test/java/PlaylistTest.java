import embee.junit.Conforms;
import org.junit.jupiter.api.Test;

/** The lines that the manual shows. */
@Conforms(spec = "fixtures/list/spec.als", watch = "Playlist.*")
class PlaylistTest {
    @Test void adds() { new Playlist().add("Prelude"); }
}
