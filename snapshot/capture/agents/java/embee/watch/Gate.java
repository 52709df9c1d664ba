package embee.watch;

import embee.walk.Moment;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Holds other threads back while one takes a dump: none starts a watched call until the walk has ended.
 *
 * <p>A thread that waits here may hold locks of the program. That cannot deadlock, because a walk takes none of them
 * itself. If it runs code that does (a getter, a class loader) and stalls, the waiting thread goes on, and the dump is
 * spoiled.
 */
public final class Gate {
    private static final int POLL_MILLIS = 10;
    /** For how many polls a walk may stall, if its dump can be thrown away, and if it is already being sent. */
    private static final int SHORT_PATIENCE = 2;
    private static final int LONG_PATIENCE = 1000;

    private record Turn(Thread thread, Moment moment, int patience) {}

    private static final ReentrantLock LOCK = new ReentrantLock(true);
    private static volatile Turn turn;

    private Gate() {}

    /** Waits for the gate, and closes it. False if the dump in progress stalled; the gate is then not this thread's. */
    public static boolean close() {
        boolean wasInterrupted = false;
        try {
            for (int stalls = 0; ; ) {
                try {
                    if (LOCK.tryLock(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                        return true;
                    }
                } catch (InterruptedException meantForTheProgram) {
                    wasInterrupted = true;
                }
                Turn other = turn;
                boolean isStalled = other != null && other.moment.isWalking && other.thread.getState() != Thread.State.RUNNABLE;
                stalls = isStalled ? stalls + 1 : 0;
                if (isStalled && (other.moment.isSpoiled || stalls >= other.patience)) {
                    other.moment.isSpoiled = true;
                    return false;
                }
            }
        } finally {
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Says which dump the thread that closed the gate takes next. */
    public static void announce(Moment moment, boolean mayBeDiscarded) {
        turn = new Turn(Thread.currentThread(), moment, mayBeDiscarded ? SHORT_PATIENCE : LONG_PATIENCE);
    }

    public static void open() {
        turn = null;
        LOCK.unlock();
    }

    static boolean isClosed() {
        return LOCK.isLocked();
    }

    /** For a thread that goes on although the gate is closed. */
    static void spoil() {
        Turn other = turn;
        if (other != null) {
            other.moment.isSpoiled = true;
        }
    }
}
