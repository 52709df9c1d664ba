package embee.watch;

import embee.walk.Moment;
import java.util.Collection;

/** Hears what a {@link Watcher} finds, on the program's own threads. */
public interface Listener {
    /** Returns false if the walk gave no dump, because another thread got in its way. */
    boolean dump(Breakpoint breakpoint, Moment moment);

    /** A hit of the breakpoint has been skipped for the first time. */
    void skipped(Breakpoint breakpoint);

    void found(Breakpoint breakpoint);

    /** The breakpoint is not in some class, where {@code known} might have been meant for {@code name}. */
    void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank);

    void warn(String text);

    /** Watched code may have run without its probes. The program can go on. */
    void escaped(String reason);

    /** Some hits will go unseen. */
    void fail(String text);
}
