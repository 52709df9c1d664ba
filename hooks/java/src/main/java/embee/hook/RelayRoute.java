package embee.hook;

import embee.rewrite.Probe;
import embee.rewrite.Route;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/** Leads from the JDK's classes to their sites, through a {@link Relay} that the boot class loader has. */
final class RelayRoute implements Route {
    private static final String RELAY = "embee.hook.Relay";

    private record Entry(int site) implements BiFunction<Object, Object[], BiConsumer<Object, Boolean>> {
        @Override
        public BiConsumer<Object, Boolean> apply(Object receiver, Object[] variables) {
            Object call = Probe.enter(site, receiver, variables);
            return call == null ? null : new Exit(call);
        }
    }

    private record Exit(Object call) implements BiConsumer<Object, Boolean> {
        @Override
        public void accept(Object outcome, Boolean threw) {
            if (threw) {
                Probe.threw(outcome, call);
            } else {
                Probe.returned(outcome, call);
            }
        }
    }

    private final Class<?> relay;
    private final Method register;

    RelayRoute() {
        try {
            relay = findOrDefine();
            register = relay.getMethod("register", BiFunction.class);
        } catch (IOException | ReflectiveOperationException cause) {
            throw new AssertionError("cannot prepare to watch the methods of the JDK", cause);
        }
        // The class loader uses collections, which may get probes. So whatever a probe needs in order to find that
        // it is within another is loaded now.
        new Entry(Probe.register((receiver, variables) -> (outcome, threw) -> {})).apply(null, null).accept(null, false);
    }

    private static synchronized Class<?> findOrDefine() throws IOException, ReflectiveOperationException {
        try {
            return Class.forName(RELAY, true, null);
        } catch (ClassNotFoundException thisIsTheFirstWatch) {
            try (InputStream file = RelayRoute.class.getResourceAsStream("Relay.class")) {
                return new TestJvm().defineInBootLoader(RELAY, file.readAllBytes());
            }
        }
    }

    @Override
    public Class<?> target() {
        return relay;
    }

    @Override
    public int register(Probe.Site site) {
        try {
            return (Integer) register.invoke(null, new Entry(Probe.register(site)));
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }
}
