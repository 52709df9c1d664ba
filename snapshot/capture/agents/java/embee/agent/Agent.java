package embee.agent;

import embee.rewrite.Probe;
import embee.rewrite.Route;
import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.walk.Jvm;
import embee.walk.Moment;
import embee.walk.Walker;
import embee.walk.Wanted;
import embee.watch.Breakpoint;
import embee.watch.Listener;
import embee.watch.Watcher;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;

/** The {@code -javaagent}: watches the request's breakpoints, and sends their dumps to the launcher. */
public final class Agent extends Jvm implements Listener, Runnable {
    private static boolean started;

    private final Instrumentation instrumentation;
    private final Launcher launcher;
    private final List<Breakpoint> breakpoints;
    private final Walker walker;
    private final Watcher watcher;
    private final boolean sendsChanges;
    private final boolean isAudited;
    private final boolean[] hasDumped;
    private volatile boolean ending;

    /** Ids and call numbers start above {@code numberBase}. */
    public Agent(Instrumentation instrumentation, Json request, Launcher launcher, long numberBase) {
        this.instrumentation = instrumentation;
        this.launcher = launcher;
        sendsChanges = request.get("changes").isTrue();
        isAudited = request.get("audit").isTrue();
        breakpoints = Breakpoint.all(request);
        hasDumped = new boolean[breakpoints.size()];
        walker = new Walker(this, new Wanted(request), numberBase);
        watcher = new Watcher(instrumentation, breakpoints, walker, this, Route.DIRECT, numberBase);
    }

    public static void premain(String options, Instrumentation instrumentation) throws IOException {
        // A test runner may pass on its own JVM options as well as the environment.
        Connection connection = started ? null : Connection.open();
        started = true;
        if (connection != null) {
            instrumentation.addTransformer(new Forks());
            Launcher launcher = new Launcher(connection.pipe());
            Agent agent = new Agent(instrumentation, Json.parse(connection.request()), launcher, connection.numberBase());
            instrumentation.addTransformer(new JUnit(agent));
            agent.start();
        }
    }

    public void start() {
        launcher.started();
        if (!runLast(this)) {
            Runtime.getRuntime().addShutdownHook(new Thread(this));
        }
        watcher.install();
    }

    /** Whether every dump that was asked for has been sent. */
    public boolean isSpent() {
        for (Breakpoint breakpoint : breakpoints) {
            if (!breakpoint.isSpent()) {
                return false;
            }
        }
        return true;
    }

    /** Ends the capture while the JVM runs on. */
    public void leave() {
        run();
        watcher.remove();
    }

    /** Sends the last lines. */
    @Override
    public void run() {
        Probe.ignoreThread(true);
        try {
            watcher.lookLast();
        } catch (RuntimeException | Error cause) {
            Probe.noteFailure(cause);
        }
        ending = true;
        watcher.settleAccounts();
        Throwable failure = Probe.takeFailure();
        if (failure != null) {
            fail("a dump is lost: " + failure);
        }
        for (String name : walker.unreadableClasses()) {
            warn("some dumps are cut: a " + name + " was changing or damaged, or has a field of an absent class");
        }
        watcher.reportUnloaded();
        launcher.close(breakpoints, walker.missingRoots());
    }

    @Override
    public boolean dump(Breakpoint breakpoint, Moment moment) {
        if (ending) {
            return true;
        }
        if (!hasDumped[breakpoint.index]) {
            hasDumped[breakpoint.index] = true;
            launcher.pending(breakpoint);
        }
        JsonWriter change = sendsChanges ? change(moment) : null;
        if (change != null) {
            launcher.change(breakpoint, change, isAudited ? audit(moment) : null, walker.takeForgottenBases());
            return true;
        }
        JsonWriter kept = walker.mayDiscard(moment) ? new JsonWriter() : null;
        if (kept != null && !walker.dump(moment, kept)) {
            return false;
        }
        // A lambda would cost every run the start-up of method handles.
        boolean isSent = launcher.dump(breakpoint, new Consumer<>() {
            @Override
            public void accept(JsonWriter out) {
                if (kept != null) {
                    out.append(kept);
                } else if (!walker.dump(moment, out)) {
                    throw new IllegalStateException("the walk stalled, and other threads had to go on");
                }
            }
        });
        if (!isSent) {
            walker.forgetBases();
        }
        return true;
    }

    /** Null if the moment needs a whole dump. */
    private JsonWriter change(Moment moment) {
        try {
            return walker.change(moment);
        } catch (RuntimeException cause) {
            warn("a dump was taken whole, because comparing the heap with its shadow failed: " + cause.getMessage());
            return null;
        }
    }

    /** Null if another thread got in the way. */
    private JsonWriter audit(Moment moment) {
        JsonWriter out = new JsonWriter();
        return walker.audit(moment, out) ? out : null;
    }

    @Override
    public void skipped(Breakpoint breakpoint) {
        launcher.skipped(breakpoint);
    }

    @Override
    public void escaped(String reason) {
        launcher.escaped(reason);
    }

    @Override
    public void found(Breakpoint breakpoint) {
        launcher.found(breakpoint);
    }

    @Override
    public void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank) {
        launcher.missing(breakpoint, reason, name, known, rank);
    }

    @Override
    public void warn(String text) {
        launcher.warn(text);
    }

    @Override
    public void fail(String text) {
        launcher.fail(text);
    }

    @Override
    protected void open(Class<?> type) {
        open(instrumentation, type);
    }

    /** The JVM is asked for it, because an attached agent's jar is on no class path and has been deleted. */
    @Override
    protected byte[] classFile(Class<?> type) throws IOException {
        byte[][] found = new byte[1][];
        ClassFileTransformer reader = new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (old == type) {
                    found[0] = bytes;
                }
                return null;
            }
        };
        instrumentation.addTransformer(reader, true);
        try {
            instrumentation.retransformClasses(type);
            return found[0];
        } catch (UnmodifiableClassException cause) {
            throw new IOException(cause);
        } finally {
            instrumentation.removeTransformer(reader);
        }
    }

    @Override
    protected boolean hasAgent() {
        return true;
    }

    @Override
    public Class<?>[] loadedClasses() {
        return instrumentation.getAllLoadedClasses();
    }
}
