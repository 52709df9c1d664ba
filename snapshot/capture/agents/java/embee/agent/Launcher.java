package embee.agent;

import embee.walk.JsonWriter;
import embee.watch.Breakpoint;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/** The lines that this process sends to the launcher, as {@code agents/README.md} describes them. */
public final class Launcher {
    private final JsonWriter pipe;
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<byte[]> messages = new ConcurrentLinkedQueue<>();
    private boolean closed;

    public Launcher(OutputStream stream) {
        pipe = new JsonWriter(stream);
    }

    public void started() {
        send(message("started").number(ProcessHandle.current().pid()));
    }

    /** Sends the line that {@code writer} writes. False if that fails; the launcher then sees a lost dump. */
    public boolean dump(Breakpoint breakpoint, Consumer<JsonWriter> writer) {
        boolean isSent = false;
        lock.lock();
        try {
            if (!closed) {
                pipe.number(breakpoint.index).raw(' ').flush();
                isSent = writeOrAbandon(writer);
                pipe.flush();
            }
        } catch (UncheckedIOException launcherHasGone) {
            closed = true;
        } finally {
            lock.unlock();
        }
        sendWaitingMessages();
        return isSent;
    }

    private boolean writeOrAbandon(Consumer<JsonWriter> writer) {
        try {
            writer.accept(pipe);
            return true;
        } catch (RuntimeException | Error cause) {
            // Memory may have run out, so the line is ended before anything is allocated.
            pipe.raw('!').raw('\n').flush();
            warn("a dump failed: " + cause);
            return false;
        }
    }

    /** Sends a change or a base, the dump to check it by unless that is null, and the numbers of bases to free. */
    public void change(Breakpoint breakpoint, JsonWriter line, JsonWriter audit, List<Integer> forgotten) {
        lock.lock();
        try {
            if (!closed) {
                pipe.number(breakpoint.index).raw(' ').append(line);
                if (audit != null) {
                    pipe.raw("= ").append(audit);
                }
                for (int base : forgotten) {
                    pipe.raw("{\"forget\":").number(base).raw("}\n");
                }
                pipe.flush();
            }
        } catch (UncheckedIOException launcherHasGone) {
            closed = true;
        } finally {
            lock.unlock();
        }
        sendWaitingMessages();
    }

    public void found(Breakpoint breakpoint) {
        send(message("found").number(breakpoint.index));
    }

    public void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank) {
        JsonWriter message = message("missing").raw("{\"breakpoint\":").number(breakpoint.index);
        message.raw(",\"reason\":").string(reason).raw(",\"name\":").string(name).raw(",\"known\":").strings(known);
        send(message.raw(",\"rank\":").number(rank).raw('}'));
    }

    public void pending(Breakpoint breakpoint) {
        send(message("pending").number(breakpoint.index));
    }

    public void skipped(Breakpoint breakpoint) {
        send(message("skipped").number(breakpoint.index));
    }

    public void escaped(String reason) {
        send(message("escaped").string(reason));
    }

    public void warn(String text) {
        send(message("warning").string(text));
    }

    public void fail(String text) {
        send(message("error").string(text));
    }

    /** Waits for a dump in progress, and starts no other: the JVM's halt would cut it. */
    public void close(List<Breakpoint> breakpoints, List<String> missingRoots) {
        for (String root : missingRoots) {
            fail("--root " + root + " is no static field of a class that the program loaded");
        }
        for (Breakpoint breakpoint : breakpoints) {
            JsonWriter account = message("account").raw("{\"breakpoint\":").number(breakpoint.index);
            send(breakpoint.account.write(account).raw('}'));
        }
        JsonWriter message = message("hits").raw('[');
        for (Breakpoint breakpoint : breakpoints) {
            message.item(breakpoint.index).number(breakpoint.hits());
        }
        send(message.raw(']'));
        lock.lock();
        try {
            writeMessages();
            closed = true;
        } finally {
            lock.unlock();
        }
    }

    private static JsonWriter message(String key) {
        return new JsonWriter().raw('{').string(key).raw(':');
    }

    /** Never waits for a dump: messages come from class loading, which a walk may cause or be waiting for. */
    private void send(JsonWriter message) {
        messages.add(message.raw("}\n").toBytes());
        sendWaitingMessages();
    }

    private void sendWaitingMessages() {
        while (!messages.isEmpty() && !lock.isHeldByCurrentThread() && lock.tryLock()) {
            try {
                writeMessages();
            } finally {
                lock.unlock();
            }
        }
    }

    private void writeMessages() {
        for (byte[] message = messages.poll(); message != null; message = messages.poll()) {
            try {
                if (!closed) {
                    pipe.raw(message).flush();
                }
            } catch (UncheckedIOException launcherHasGone) {
                closed = true;
            }
        }
    }
}
