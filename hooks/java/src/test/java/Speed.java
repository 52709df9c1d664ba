import embee.Embee;
import java.util.Arrays;

/** Times the check of a 40-node list, capture included, beside the same check written by hand. */
final class Speed {
    private static final int TRACKS = 40;

    private Speed() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        Playlist playlist = Lists.of(TRACKS);
        Playlist.Track first = (Playlist.Track) Lists.field("first").get(playlist);
        Playlist.Track last = (Playlist.Track) Lists.field("last").get(playlist);
        report("embee", 1, () -> Embee.assertConforms(Lists.SPEC, playlist));
        report("hand-written", 100, () -> checkByHand(first, last, TRACKS));
    }

    private static void checkByHand(Playlist.Track first, Playlist.Track last, int size) {
        Playlist.Track previous = null;
        int count = 0;
        for (Playlist.Track track = first; track != null; previous = track, track = track.next) {
            if (track.prev != previous || ++count > size) {
                throw new AssertionError("the links are broken");
            }
        }
        if (previous != last || count != size) {
            throw new AssertionError("the end or the size is wrong");
        }
    }

    private static void report(String name, int batch, Runnable check) {
        long[] nanoseconds = new long[5000];
        for (int i = 0; i < nanoseconds.length; i++) {
            long start = System.nanoTime();
            for (int repeat = 0; repeat < batch; repeat++) {
                check.run();
            }
            nanoseconds[i] = System.nanoTime() - start;
        }
        Arrays.sort(nanoseconds);
        System.out.printf("%s: median %.2f us%n", name, nanoseconds[nanoseconds.length / 2] / 1e3 / batch);
    }
}
