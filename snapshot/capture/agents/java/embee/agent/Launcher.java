package embee.agent;

import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.watch.Breakpoint;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** This process's pipe to the launcher, as {@code agents/README.md} describes it. */
public final class Launcher {
    public static final String VARIABLE = "EMBEE_CAPTURE";
    private static final long NUMBERS_PER_PROCESS = 10_000_000_000L;

    public final Json request;
    /** Ids and call numbers start above this. */
    public final long numberBase;

    private final JsonWriter pipe;
    private volatile boolean closed;

    private Launcher(File folder, long process) throws IOException {
        try (InputStream file = new FileInputStream(new File(folder, "request.json"))) {
            request = Json.parse(new String(file.readAllBytes(), StandardCharsets.UTF_8));
        }
        numberBase = process * NUMBERS_PER_PROCESS;
        pipe = new JsonWriter(new FileOutputStream(new File(folder, process + ".pipe")));
    }

    /** Null if no run is in progress, as for a process that outlived one. */
    public static Launcher connect() throws IOException {
        if (System.getenv(VARIABLE) == null) {
            return null;
        }
        File folder = new File(System.getenv(VARIABLE));
        long process = 0;
        while (!new File(folder, process + ".claim").mkdir()) {
            if (!folder.isDirectory()) {
                return null;
            } else if (!new File(folder, process++ + ".claim").exists()) {
                throw new IOException("cannot write to " + folder);
            }
        }
        while (!new File(folder, process + ".pipe").exists()) {
            if (!folder.isDirectory()) {
                return null;
            }
            LockSupport.parkNanos(2_000_000);
        }
        Launcher launcher = new Launcher(folder, process);
        launcher.send(message("started").number(ProcessHandle.current().pid()));
        return launcher;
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
