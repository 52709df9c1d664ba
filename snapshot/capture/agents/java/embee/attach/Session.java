package embee.attach;

import embee.agent.Agent;
import embee.agent.Launcher;
import embee.walk.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

/**
 * The agent in a JVM that a debugger put it into. Its lines leave through a breakpoint that the debugger keeps on
 * {@link #deliver}. Once a delivery is not taken, the debugger has gone, and the probes are taken out again.
 */
public final class Session extends OutputStream implements Runnable {
    private static final long HEARTBEAT_NANOS = 100_000_000;

    private static volatile Instrumentation instrumentation;

    private final long token;
    private final Agent agent;

    private Session(String request, long token) {
        this.token = token;
        agent = new Agent(instrumentation, Json.parse(request), new Launcher(this), 0);
    }

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** The debugger calls this, with a token that tells its session from an earlier debugger's. */
    public static void start(String request, long token) {
        Session session = new Session(request, token);
        session.agent.start();
        Thread heartbeat = new Thread(session, "embee");
        heartbeat.setDaemon(true);
        heartbeat.start();
    }

    @Override
    public void run() {
        while (offer("") && !agent.isSpent()) {
            LockSupport.parkNanos(HEARTBEAT_NANOS);
        }
        agent.leave();
        offer(null);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        // The debugging protocol moves a string far faster than an array.
        if (!offer(new String(bytes, offset, length, StandardCharsets.ISO_8859_1))) {
            throw new IOException("the debugger has gone");
        }
    }

    @Override
    public void write(int single) throws IOException {
        write(new byte[] {(byte) single}, 0, 1);
    }

    private boolean offer(String text) {
        boolean[] taken = new boolean[1];
        deliver(token, text, taken);
        return taken[0];
    }

    /** The debugger reads the text, null at the end, and sets {@code taken}. */
    private static void deliver(long token, String text, boolean[] taken) {}
}
