package embee.watch;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The objects on which one thread is in the middle of a call. Such an object may be half changed, even if its class locks
 * correctly, so a dump that another thread takes must not hold it.
 *
 * <p>A thread publishes its frame and then looks at the {@link Gate}; a thread that dumps closes the gate and then looks at
 * the frames. So either the dump knows of the call, or the call waits for the dump.
 */
final class Activity {
    /** A call in progress. That of a static method works on its arguments. */
    record Frame(Frame outer, Object receiver, Object[] arguments, boolean isSynchronized) {}

    private static final ThreadLocal<Activity> OWN = new ThreadLocal<>();
    /** The threads that have a frame. */
    private static final Set<Activity> ACTIVE = ConcurrentHashMap.newKeySet();
    private static final Set<Span> SPANS = ConcurrentHashMap.newKeySet();

    private final Thread thread = Thread.currentThread();
    private volatile Frame top;

    private Activity() {}

    static Activity own() {
        Activity own = OWN.get();
        if (own == null) {
            own = new Activity();
            OWN.set(own);
        }
        return own;
    }

    /** Returns what {@link #leave} takes; null if the innermost frame already covers the call. */
    Frame enter(Object receiver, Object[] arguments, boolean isSynchronized) {
        if (top != null && receiver != null && top.receiver == receiver && arguments.length == 0) {
            return null;
        }
        Frame frame = new Frame(top, receiver, arguments, isSynchronized);
        publish(frame);
        if (Gate.isClosed()) {
            // The call has not begun, and should not cost the next dump in line its turn.
            leave(frame);
            boolean hasGate = Gate.close();
            publish(frame);
            if (hasGate) {
                Gate.open();
            } else {
                Gate.spoil();
            }
        }
        if (!SPANS.isEmpty() && ACTIVE.size() > 1) {
            for (Span span : SPANS) {
                span.note(this, frame);
            }
        }
        return frame;
    }

    void leave(Frame frame) {
        if (frame != null) {
            top = frame.outer;
            if (frame.outer == null) {
                ACTIVE.remove(this);
            }
        }
    }

    private void publish(Frame frame) {
        top = frame;
        if (frame.outer == null) {
            ACTIVE.add(this);
        }
    }

    /**
     * The objects that other threads are working on. While this thread holds the monitor of {@code receiver}, a thread that
     * needs that monitor to go on is not working on it.
     */
    Set<Object> ofOthers(Object receiver) {
        boolean holdsMonitor = receiver != null && Thread.holdsLock(receiver);
        Set<Object> objects = Collections.newSetFromMap(new IdentityHashMap<>(4));
        for (Activity other : ACTIVE) {
            for (Frame frame = other == this ? null : other.top; frame != null; frame = frame.outer) {
                boolean isShutOut = holdsMonitor && frame.receiver == receiver
                        && (frame.isSynchronized || other.thread.getState() == Thread.State.BLOCKED);
                if (!isShutOut) {
                    add(frame, objects);
                }
            }
        }
        return objects;
    }

    /** The objects that any thread is working on, this one too. */
    Set<Object> ofAll() {
        Set<Object> objects = ofOthers(null);
        for (Frame frame = top; frame != null; frame = frame.outer) {
            add(frame, objects);
        }
        return objects;
    }

    private static void add(Frame frame, Set<Object> objects) {
        if (frame.receiver != null) {
            objects.add(frame.receiver);
        }
        Collections.addAll(objects, frame.arguments);
    }

    /** What other threads work on between the entry and the exit of a call. A contract would blame their changes on it. */
    final class Span {
        private static final int MOST_OBJECTS = 10_000;

        private final Set<Object> objects = Collections.newSetFromMap(new IdentityHashMap<>(4));
        private boolean isEnded;

        Span() {
            SPANS.add(this);
        }

        private synchronized void note(Activity caller, Frame frame) {
            if (caller != Activity.this && !isEnded && objects.size() < MOST_OBJECTS) {
                add(frame, objects);
            }
        }

        /** Null if there were too many to remember. */
        synchronized Set<Object> end() {
            isEnded = true;
            SPANS.remove(this);
            return objects.size() < MOST_OBJECTS ? objects : null;
        }
    }
}
