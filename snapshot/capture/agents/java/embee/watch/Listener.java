package embee.watch;

import embee.walk.Moment;
import java.util.Collection;

/** Hears what a {@link Watcher} finds, on the program's own threads. */
public interface Listener {
    void dump(Breakpoint breakpoint, Moment moment);

    void found(Breakpoint breakpoint);

    /** The breakpoint is not in some class, where {@code known} might have been meant for {@code name}. */
    void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank);

    void warn(String text);

    /** Some hits will go unseen. */
    void fail(String text);
}
