package embee.rewrite;

import java.util.Arrays;

/**
 * What rewritten methods call. No exception of ours reaches the program, and a thread that is already in here is
 * not heard again: the walker uses collections, which may themselves be watched.
 */
public final class Probe {
    /** A place in the code. */
    public interface Site {
        /** Returns what is to hear of the call's end, or null. */
        Call enter(Object receiver, Object[] variables);
    }

    /** A call in progress. */
    public interface Call {
        void leave(Object resultOrException, boolean threw);
    }

    private static final ThreadLocal<boolean[]> BUSY = new ThreadLocal<>();
    private static volatile Site[] sites = new Site[0];
    private static volatile Throwable failure;

    private Probe() {}

    public static synchronized int register(Site site) {
        Site[] grown = Arrays.copyOf(sites, sites.length + 1);
        grown[sites.length] = site;
        sites = grown;
        return grown.length - 1;
    }

    public static void noteFailure(Throwable cause) {
        failure = cause;
    }

    /** What kept a site from doing its work since this was last asked, such as a full stack; or null. */
    public static synchronized Throwable takeFailure() {
        Throwable taken = failure;
        failure = null;
        return taken;
    }

    /** Sets whether this thread's hits are ignored, and returns the earlier setting. */
    public static boolean ignoreThread(boolean ignore) {
        boolean[] busy = busy();
        boolean earlier = busy[0];
        busy[0] = ignore;
        return earlier;
    }

    public static Object enter(int site, Object receiver, Object[] variables) {
        boolean[] busy = busy();
        if (busy[0]) {
            return null;
        }
        busy[0] = true;
        try {
            return sites[site].enter(receiver, variables);
        } catch (Throwable cause) {
            failure = cause;
            return null;
        } finally {
            busy[0] = false;
        }
    }

    public static void returned(Object result, Object call) {
        leave(result, false, call);
    }

    public static void threw(Object exception, Object call) {
        leave(exception, true, call);
    }

    private static void leave(Object value, boolean threw, Object call) {
        if (call == null) {
            return;
        }
        boolean[] busy = busy();
        busy[0] = true;
        try {
            ((Call) call).leave(value, threw);
        } catch (Throwable cause) {
            failure = cause;
        } finally {
            busy[0] = false;
        }
    }

    private static boolean[] busy() {
        boolean[] busy = BUSY.get();
        if (busy == null) {
            busy = new boolean[1];
            BUSY.set(busy);
        }
        return busy;
    }
}
