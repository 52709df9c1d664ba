package embee.hook;

import embee.walk.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;

/**
 * The one {@code embee serve} of this JVM. A server that dies, stalls or makes no sense fails the request in hand, and
 * the next request starts another. It ends by itself when this JVM closes its input.
 */
final class Server {
    private static final long WATCH_MILLIS = 100;
    /** Twice as many seconds still fit in a count of nanoseconds. */
    private static final double LONGEST_TIMEOUT = 1e9;

    private static Server current;

    private final String binary;
    private final Process process;
    private final BufferedReader replies;
    /** By {@link System#nanoTime}; null between requests. */
    private volatile Long deadline;
    private volatile boolean timedOut;

    private Server(String binary) {
        this.binary = binary;
        try {
            process = new ProcessBuilder(binary, "serve").redirectError(ProcessBuilder.Redirect.INHERIT).start();
        } catch (IOException cause) {
            throw new AssertionError("cannot start `" + binary + "`: put embee on the path, or set EMBEE_BIN", cause);
        }
        replies = process.inputReader(StandardCharsets.UTF_8);
        Thread watchdog = new Thread(this::watch, "embee watchdog");
        watchdog.setDaemon(true);
        watchdog.start();
    }

    static synchronized Server get() {
        String binary = setting("embee.bin", "EMBEE_BIN", "embee");
        if (current != null && !current.binary.equals(binary)) {
            current.end();
        }
        if (current == null) {
            current = new Server(binary);
        }
        return current;
    }

    boolean isCurrent() {
        synchronized (Server.class) {
            return current == this;
        }
    }

    /** Sends lines, each with its line feed, and returns the reply if that is ok. */
    synchronized Json ask(byte[] lines) {
        // A server that works gives up by itself at the timeout, and says what it had left.
        double seconds = 2 * timeout() + 2;
        deadline = System.nanoTime() + (long) (seconds * TimeUnit.SECONDS.toNanos(1));
        Json reply;
        try {
            reply = exchange(lines);
        } catch (IOException | IllegalArgumentException cause) {
            end();
            String what = timedOut
                    ? "gave no answer in " + Math.round(seconds) + " s (see EMBEE_TIMEOUT)"
                    : "failed: " + cause.getMessage();
            throw new AssertionError("`" + binary + " serve` " + what, cause);
        } finally {
            deadline = null;
        }
        if (!reply.get("ok").isTrue()) {
            throw new AssertionError(reply.get("error").string());
        }
        return reply;
    }

    private Json exchange(byte[] lines) throws IOException {
        OutputStream requests = process.getOutputStream();
        requests.write(lines);
        requests.flush();
        String reply = replies.readLine();
        if (reply == null) {
            throw new IOException("it ended without an answer");
        }
        return Json.parse(reply);
    }

    /** Killing the server ends a read or write that waits for it, so requests need no thread of their own. */
    private void watch() {
        try {
            while (!process.waitFor(WATCH_MILLIS, TimeUnit.MILLISECONDS)) {
                Long due = deadline;
                if (due != null && System.nanoTime() - due > 0) {
                    timedOut = true;
                    end();
                }
            }
        } catch (InterruptedException unexpected) {
            end();
        }
    }

    private void end() {
        synchronized (Server.class) {
            current = current == this ? null : current;
        }
        ProcessHandle[] descendants = process.descendants().toArray(ProcessHandle[]::new);
        process.toHandle().destroyForcibly();
        for (ProcessHandle descendant : descendants) {
            descendant.destroyForcibly();
        }
    }

    /** The seconds after which a check is undecided. */
    static double timeout() {
        String text = setting("embee.timeout", "EMBEE_TIMEOUT", "60");
        double seconds;
        try {
            seconds = Double.parseDouble(text);
        } catch (NumberFormatException notANumber) {
            seconds = 0;
        }
        if (!(seconds > 0 && seconds <= LONGEST_TIMEOUT)) {
            throw new AssertionError("EMBEE_TIMEOUT must be a positive number of seconds, but is `" + text + "`");
        }
        return seconds;
    }

    static String setting(String property, String variable, String otherwise) {
        return System.getProperty(property, System.getenv().getOrDefault(variable, otherwise));
    }
}
