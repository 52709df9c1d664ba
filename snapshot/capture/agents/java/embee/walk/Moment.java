package embee.walk;

import java.util.ArrayList;
import java.util.List;

/** Where and when a dump is taken, and its roots. What is null or zero is left out of the dump. */
public final class Moment {
    public String className;
    public String at;
    public String event;
    public String caller;
    /** The breakpoint's text, for a dump that no launcher will complete. */
    public String breakpoint;
    public long hit;
    public long call;
    public List<String> params = List.of();

    final List<String> rootNames = new ArrayList<>();
    final List<Object> rootValues = new ArrayList<>();

    public Moment() {}

    public Moment root(String name, Object value) {
        rootNames.add(name);
        rootValues.add(value);
        return this;
    }

    void writeHeader(JsonWriter out) {
        out.raw("{\"embee\":1");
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
