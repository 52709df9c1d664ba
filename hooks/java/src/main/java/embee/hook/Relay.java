package embee.hook;

import java.util.Arrays;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/**
 * What the JDK's rewritten methods call. They cannot see the class path, so {@link RelayRoute} defines this class among them,
 * where it can use nothing but the JDK. Not for use outside the hook.
 */
public final class Relay {
    private static volatile Object[] sites = new Object[0];

    private Relay() {}

    /** A site takes a receiver and variables. It gives null, or what is to hear the outcome and whether that was thrown. */
    public static synchronized int register(BiFunction<Object, Object[], BiConsumer<Object, Boolean>> site) {
        Object[] grown = Arrays.copyOf(sites, sites.length + 1);
        grown[sites.length] = site;
        sites = grown;
        return grown.length - 1;
    }

    @SuppressWarnings("unchecked") // Only register puts sites in.
    public static Object enter(int site, Object receiver, Object[] variables) {
        return ((BiFunction<Object, Object[], ?>) sites[site]).apply(receiver, variables);
    }

    public static void returned(Object result, Object call) {
        leave(result, false, call);
    }

    public static void threw(Object exception, Object call) {
        leave(exception, true, call);
    }

    @SuppressWarnings("unchecked") // A call is what enter returned.
    private static void leave(Object outcome, boolean threw, Object call) {
        if (call != null) {
            ((BiConsumer<Object, Boolean>) call).accept(outcome, threw);
        }
    }
}
