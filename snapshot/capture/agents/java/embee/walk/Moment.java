package embee.walk;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Where and when a dump is taken, and its roots. What is null or zero is left out of the dump. */
public final class Moment {
    public String className;
    public String at;
    public String event;
    public String caller;
    public String test;
    /** The breakpoint's text, for a dump that no launcher will complete. */
    public String breakpoint;
    public long hit;
    public long call;
    public List<String> params = List.of();
    /** At the entry of a call, what is to hold the dump's objects; else null. */
    public Held toHold;
    /** At the exit of a call, the objects of its entry; else null. Those that are no longer reachable are detached. */
    public Held held;
    /** The objects that other threads are working on, by identity. A walk that meets one gives no dump. */
    public Set<Object> avoided = Set.of();
    public volatile boolean isWalking;
    /** Set by a thread that went on while the walk was under way, and so may have changed what it read. */
    public volatile boolean isSpoiled;

    /** The shadow that showed this. Holding it keeps weak references from being cleared before an audit reads them. */
    Shadow shadow;
    final List<String> rootNames = new ArrayList<>();
    final List<Object> rootValues = new ArrayList<>();

    public Moment() {}

    public Moment root(String name, Object value) {
        rootNames.add(name);
        rootValues.add(value);
        return this;
    }

    /** Another moment of the same place and hit, which is no part of a call's pair of dumps. */
    public Moment withoutRoots() {
        Moment other = new Moment();
        other.className = className;
        other.at = at;
        other.event = event;
        other.caller = caller;
        other.test = test;
        other.hit = hit;
        return other;
    }

    /** Writes the keys that follow the first. */
    void writeHeader(JsonWriter out) {
        member("break", breakpoint, out);
        member("at", at, out);
        member("event", event, out);
        if (hit > 0) {
            out.raw(",\"hit\":").number(hit);
        }
        if (call > 0) {
            out.raw(",\"call\":").number(call);
        }
        member("thread", event == null ? null : Thread.currentThread().getName(), out);
        member("caller", caller, out);
        member("test", test, out);
        if (!params.isEmpty()) {
            out.raw(",\"params\":").strings(params);
        }
    }

    private static void member(String key, String text, JsonWriter out) {
        if (text != null) {
            out.raw(',').string(key).raw(':').string(text);
        }
    }
}
