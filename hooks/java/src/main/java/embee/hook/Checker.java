package embee.hook;

import embee.rewrite.Probe;
import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.walk.Moment;
import embee.walk.Walker;
import embee.walk.Wanted;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A specification that the server has loaded, with the walker that its mapping needs. Not for use outside the hook. */
public final class Checker {
    private record Key(Path spec, Path mapping, List<String> preds) {}

    private static final Map<Key, Checker> LOADED = new HashMap<>();

    final List<String> contracts;

    private final Key key;
    private final Walker walker;
    private Server server;
    private long handle;

    private Checker(Key key) {
        this.key = key;
        Json reply = load(Server.get());
        reply.get("warnings").strings().forEach(System.err::println);
        contracts = reply.get("capture").get("contracts").strings();
        walker = new Walker(new TestJvm(), new Wanted(reply.get("capture")), 0);
    }

    /** The mapping may be null. */
    public static synchronized Checker of(Path spec, Path mapping, List<String> preds) {
        return LOADED.computeIfAbsent(new Key(spec, mapping, preds), Checker::new);
    }

    public void check(Object root) {
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            judge(dump(new Moment().root("this", root)));
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    byte[] dump(Moment moment) {
        JsonWriter out = new JsonWriter();
        walker.dump(moment, out);
        return out.toBytes();
    }

    /** Throws unless the dumps, a state or the two ends of a call, conform. */
    synchronized void judge(byte[]... dumps) {
        Server live = Server.get();
        if (live != server) {
            load(live);
        }
        JsonWriter request = new JsonWriter().raw("{\"op\":\"check\",\"handle\":").number(handle);
        request.raw(",\"dumps\":").number(dumps.length).raw("}\n");
        for (byte[] dump : dumps) {
            request.raw(dump);
        }
        Json reply = live.ask(request.toBytes());
        if (!"conforms".equals(reply.get("verdict").string())) {
            throw new AssertionError(reply.get("text").string());
        }
    }

    private Json load(Server live) {
        JsonWriter request = new JsonWriter().raw("{\"op\":\"load\",\"spec\":").string(key.spec.toString());
        if (key.mapping != null) {
            request.raw(",\"mapping\":").string(key.mapping.toString());
        }
        Json reply = live.ask(request.raw(",\"preds\":").strings(key.preds).raw("}\n").toBytes());
        server = live;
        handle = reply.get("handle").number(0);
        return reply;
    }
}
