package embee.agent;

import embee.walk.JsonWriter;
import embee.watch.Breakpoint;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;

/** The lines that this process sends to the launcher, as {@code agents/README.md} describes them. */
public final class Launcher {
    private final JsonWriter pipe;
    private volatile boolean closed;

    public Launcher(OutputStream stream) {
        pipe = new JsonWriter(stream);
    }

    public void started() {
        send(message("started").number(ProcessHandle.current().pid()));
    }

    /** Sends the line that {@code writer} writes. If that fails, the launcher sees a lost dump. */
    public synchronized void dump(Breakpoint breakpoint, Consumer<JsonWriter> writer) {
        if (closed) {
            return;
        }
        try {
            pipe.number(breakpoint.index).raw(' ').flush();
            try {
                writer.accept(pipe);
            } catch (RuntimeException | Error cause) {
                pipe.raw("!\n").flush();
                warn("a dump failed: " + cause);
            }
            pipe.flush();
        } catch (UncheckedIOException launcherHasGone) {
            closed = true;
        }
    }

    public void found(Breakpoint breakpoint) {
        send(message("found").number(breakpoint.index));
    }

    public void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank) {
        JsonWriter message = message("missing").raw("{\"breakpoint\":").number(breakpoint.index);
        message.raw(",\"reason\":").string(reason).raw(",\"name\":").string(name).raw(",\"known\":").strings(known);
        send(message.raw(",\"rank\":").number(rank).raw('}'));
    }

    public void warn(String text) {
        send(message("warning").string(text));
    }

    public void fail(String text) {
        send(message("error").string(text));
    }

    /** Waits for a dump in progress, and starts no other: the JVM's halt would cut it. */
    public synchronized void close(List<Breakpoint> breakpoints, List<String> missingRoots) {
        for (String root : missingRoots) {
            fail("--root " + root + " is no static field of a class that the program loaded");
        }
        JsonWriter message = message("hits").raw('[');
        for (Breakpoint breakpoint : breakpoints) {
            message.item(breakpoint.index).number(breakpoint.hits());
        }
        send(message.raw(']'));
        closed = true;
    }

    public boolean isClosed() {
        return closed;
    }

    private static JsonWriter message(String key) {
        return new JsonWriter().raw('{').string(key).raw(':');
    }

    private synchronized void send(JsonWriter message) {
        try {
            if (!closed) {
                pipe.raw(message.toBytes()).raw("}\n").flush();
            }
        } catch (UncheckedIOException launcherHasGone) {
            closed = true;
        }
    }
}
