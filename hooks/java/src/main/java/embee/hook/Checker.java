package embee.hook;

import embee.rewrite.Probe;
import embee.walk.Adapters;
import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.walk.Moment;
import embee.walk.Walker;
import embee.walk.Wanted;
import embee.watch.Gate;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** A specification that the server has loaded, with the walker that its mapping needs. Not for use outside the hook. */
public final class Checker {
    private record Key(Path spec, Path mapping, List<String> preds, boolean isStrict) {}

    private static final Map<Key, Checker> LOADED = new LinkedHashMap<>();
    private static final Set<String> SHOWN_WARNINGS = ConcurrentHashMap.newKeySet();
    private static final int MOST_TRIES = 10;
    private static volatile Adapters adapters = Adapters.NONE;

    final List<String> contracts;
    final Walker walker;

    private final Key key;
    private Server server;
    private long handle;
    private boolean hasUnreviewedChecks;
    /** Whether some checks went to a server that has since been replaced. */
    private boolean hasLostChecks;

    private Checker(Key key) {
        this.key = key;
        Json reply = load(Server.get());
        contracts = reply.get("capture").get("contracts").strings();
        walker = new Walker(new TestJvm(), new Wanted(reply.get("capture")), 0);
    }

    /** The mapping may be null. */
    public static synchronized Checker of(Path spec, Path mapping, List<String> preds, boolean isStrict) {
        Review.scheduleAtExit();
        boolean allAreStrict = !Set.of("", "0", "false").contains(Server.setting("embee.strict", "EMBEE_STRICT", ""));
        return LOADED.computeIfAbsent(new Key(spec, mapping, preds, isStrict || allAreStrict), Checker::new);
    }

    /** Applies to every later check, of any specification. */
    public static synchronized void adapt(Class<?> type, Function<Object, ?> adapter) {
        adapters = adapters.with(type, adapter);
    }

    static synchronized List<Checker> all() {
        return List.copyOf(LOADED.values());
    }

    public void check(Object root) {
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            judge(dumpNow(root));
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    private byte[] dumpNow(Object root) {
        for (int tries = 0; tries < MOST_TRIES; tries++) {
            if (Gate.close()) {
                try {
                    Moment moment = new Moment().root("this", root);
                    Gate.announce(moment, true);
                    byte[] dump = dump(moment);
                    if (dump != null) {
                        return dump;
                    }
                } finally {
                    Gate.open();
                }
            }
        }
        throw new AssertionError("cannot read the object: a getter or adapter kept waiting for another thread");
    }

    /** Null if another thread got in the way. */
    byte[] dump(Moment moment) {
        JsonWriter out = new JsonWriter();
        walker.use(adapters);
        return walker.dump(moment, out) ? out.toBytes() : null;
    }

    /** Throws unless the dumps, a state or the two ends of a call, conform. */
    synchronized void judge(byte[]... dumps) {
        Server live = Server.get();
        if (live != server) {
            hasLostChecks = true;
            load(live);
        }
        JsonWriter request = new JsonWriter().raw("{\"op\":\"check\",\"handle\":").number(handle);
        request.raw(",\"dumps\":").number(dumps.length).raw("}\n");
        for (byte[] dump : dumps) {
            request.raw(dump);
        }
        Json reply = live.ask(request.toBytes());
        hasUnreviewedChecks = true;
        showWarnings(reply);
        if (!"conforms".equals(reply.get("verdict").string())) {
            throw new AssertionError(reply.get("text").string());
        }
    }

    /** Judges all the checks so far together, and throws if they fail. What is only a warning is shown. */
    synchronized void review() {
        // With some of the checks gone, a signature that they matched would seem never to have matched.
        if (!hasUnreviewedChecks || hasLostChecks || !server.isCurrent()) {
            return;
        }
        hasUnreviewedChecks = false;
        Json reply = server.ask(new JsonWriter().raw("{\"op\":\"review\",\"handle\":").number(handle).raw("}\n").toBytes());
        String text = reply.get("text").string();
        if (!"conforms".equals(reply.get("verdict").string())) {
            throw new AssertionError("over all the checks of " + key.spec + ":\n" + text);
        } else if (text != null) {
            show(text);
        }
    }

    private static void showWarnings(Json reply) {
        reply.get("warnings").strings().forEach(Checker::show);
    }

    /** Shows a warning once, however many checks give it. */
    static void show(String warning) {
        if (SHOWN_WARNINGS.add(warning)) {
            System.err.println("embee: " + warning.stripTrailing());
        }
    }

    private Json load(Server live) {
        JsonWriter request = new JsonWriter().raw("{\"op\":\"load\",\"spec\":").string(key.spec.toString());
        if (key.mapping != null) {
            request.raw(",\"mapping\":").string(key.mapping.toString());
        }
        request.raw(",\"preds\":").strings(key.preds).raw(",\"strict\":" + key.isStrict);
        request.raw(",\"timeout\":" + Server.timeout() + "}\n");
        Json reply = live.ask(request.toBytes());
        showWarnings(reply);
        server = live;
        handle = reply.get("handle").number(0);
        return reply;
    }
}
