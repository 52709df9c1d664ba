package embee.watch;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The tests that are running, each named as {@code package.Class.method}. */
public final class Tests {
    private static final Map<Thread, String> BY_THREAD = new ConcurrentHashMap<>();
    /** Null unless just one is running. */
    private static volatile String only;

    private Tests() {}

    /** Names this thread's test, or with null says that it has none. Returns the earlier name. */
    public static synchronized String set(String name) {
        String earlier = name == null ? BY_THREAD.remove(Thread.currentThread()) : BY_THREAD.put(Thread.currentThread(), name);
        only = BY_THREAD.size() == 1 ? BY_THREAD.values().iterator().next() : null;
        return earlier;
    }

    /** Null outside tests. While only one runs, any thread counts as working for it. */
    static String current() {
        String name = only;
        return name != null || BY_THREAD.isEmpty() ? name : BY_THREAD.get(Thread.currentThread());
    }
}
