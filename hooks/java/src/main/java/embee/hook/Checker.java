package embee.hook;

import embee.rewrite.Probe;
import embee.walk.Adapters;
import embee.walk.Held;
import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.walk.Moment;
import embee.walk.Walker;
import embee.walk.Wanted;
import embee.watch.Breakpoint;
import embee.watch.Gate;
import java.nio.file.Path;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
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
    /** Those that use this specification. */
    final List<Watch> watches = new CopyOnWriteArrayList<>();

    private final Key key;
    /** The dumps of the entries of open calls, which are sent with their exits. */
    private final Map<Held, byte[]> entries = new IdentityHashMap<>();
    /** The open call whose entry is a change or a base; or null. */
    private Held unsentChange;
    private Server server;
    private long handle;
    private boolean takesChanges;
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
            for (int tries = 0; tries < MOST_TRIES; tries++) {
                if (checkNow(new Moment().root("this", root))) {
                    return;
                }
            }
            throw new AssertionError("cannot read the object: a getter or adapter kept waiting for another thread");
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    private boolean checkNow(Moment moment) {
        if (!Gate.close()) {
            return false;
        }
        try {
            Gate.announce(moment, true);
            return check(moment);
        } finally {
            Gate.open();
        }
    }

    /**
     * Throws unless a state conforms, or the call that it ends. The entry of a call is kept until its exit. False if another
     * thread got in the way. The caller has closed the {@link Gate}.
     */
    synchronized boolean check(Moment moment) {
        Server live = Server.get();
        if (live != server) {
            hasLostChecks = true;
            forget();
            load(live);
        }
        byte[] dump = dump(moment);
        if (moment.toHold != null && dump != null) {
            entries.put(moment.toHold, dump);
            return true;
        }
        byte[] entry = entries.remove(moment.held);
        if (moment.held != null && moment.held == unsentChange) {
            unsentChange = null;
            if (dump == null) {
                walker.forgetBases();
            }
        }
        if (dump != null && (moment.held == null || entry != null)) {
            judge(entry == null ? List.of(dump) : List.of(entry, dump));
        }
        return dump != null;
    }

    /** Null if another thread got in the way. */
    private byte[] dump(Moment moment) {
        walker.use(adapters);
        // The server must get the changes in order, so none may overtake an entry that is waiting for its exit.
        boolean mayBeChange = takesChanges && unsentChange == moment.held;
        JsonWriter out = mayBeChange ? walker.change(moment) : null;
        if (out != null) {
            unsentChange = moment.toHold == null ? unsentChange : moment.toHold;
            return out.toBytes();
        }
        out = new JsonWriter();
        return walker.dump(moment, out) ? out.toBytes() : null;
    }

    private void judge(List<byte[]> dumps) {
        JsonWriter request = new JsonWriter().raw("{\"op\":\"check\",\"handle\":").number(handle);
        request.raw(",\"dumps\":").number(dumps.size()).raw("}\n");
        dumps.forEach(request::raw);
        Json reply;
        try {
            reply = server.ask(request.toBytes());
        } catch (AssertionError refusal) {
            forget();
            throw refusal;
        }
        hasUnreviewedChecks = true;
        showWarnings(reply);
        if (unsentChange == null) {
            freeBases();
        }
        if (!"conforms".equals(reply.get("verdict").string())) {
            throw new AssertionError(reply.get("text").string());
        }
    }

    /** Lets go of the objects of the tests that have ended. */
    synchronized void release() {
        entries.clear();
        forget();
        if (server.isCurrent()) {
            freeBases();
        }
    }

    /** Gives up the bases, and an entry that needs one. */
    private void forget() {
        entries.remove(unsentChange);
        unsentChange = null;
        walker.forgetBases();
    }

    private void freeBases() {
        List<Integer> bases = walker.takeForgottenBases();
        if (!bases.isEmpty()) {
            server.ask(new JsonWriter().raw("{\"op\":\"forget\",\"handle\":" + handle + ",\"bases\":" + bases + "}\n").toBytes());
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
        watches.forEach(Watch::settleAccounts);
        Set<String> unhit = unhitBreakpoints();
        String complaint = "no test called `" + String.join("`, `", unhit) + "`, which is watched for " + key.spec;
        if (!unhit.isEmpty() && key.isStrict) {
            throw new AssertionError(complaint);
        } else if (!unhit.isEmpty()) {
            show("warning: " + complaint);
        }
    }

    /** A misspelt class looks just like one that is yet to be loaded, until the tests have ended. */
    private Set<String> unhitBreakpoints() {
        List<Breakpoint> breakpoints = watches.stream().flatMap(watch -> watch.breakpoints.stream()).toList();
        Set<String> texts = new TreeSet<>();
        breakpoints.forEach(breakpoint -> texts.add(breakpoint.text));
        breakpoints.stream().filter(breakpoint -> breakpoint.hits() > 0).forEach(hit -> texts.remove(hit.text));
        return texts;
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
        takesChanges = reply.get("changes").isTrue();
        handle = reply.get("handle").number(0);
        return reply;
    }
}
