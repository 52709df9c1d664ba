import java.lang.reflect.Field;

/** Playlists for the tests. */
final class Lists {
    static final String SPEC = "fixtures/list/spec.als";

    private Lists() {}

    static Playlist of(int tracks) {
        Playlist playlist = new Playlist();
        for (int i = 0; i < tracks; i++) {
            playlist.add("track " + i);
        }
        return playlist;
    }

    /** Removes the second track, with the fixture's bug switched on. */
    static Playlist removeBadly(Playlist playlist) throws ReflectiveOperationException {
        field("buggy").set(null, true);
        try {
            playlist.remove("track 1");
        } finally {
            field("buggy").set(null, false);
        }
        return playlist;
    }

    static Field field(String name) throws NoSuchFieldException {
        Field field = Playlist.class.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
