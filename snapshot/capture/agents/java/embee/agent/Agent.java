package embee.agent;

import embee.rewrite.Probe;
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
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;

/** The {@code -javaagent}: watches the request's breakpoints, and sends their dumps to the launcher. */
public final class Agent extends Jvm implements Listener, Runnable {
    /** The last of the JVM's own shutdown slots, which runs after all the program's hooks have ended. */
    private static final int LAST_SHUTDOWN_SLOT = 9;

    private static boolean started;

    private final Instrumentation instrumentation;
    private final Launcher launcher;
    private final List<Breakpoint> breakpoints;
    private final Walker walker;
    private final Watcher watcher;
    private volatile boolean ending;

    /** Ids and call numbers start above {@code numberBase}. */
    public Agent(Instrumentation instrumentation, Json request, Launcher launcher, long numberBase) {
        this.instrumentation = instrumentation;
        this.launcher = launcher;
        breakpoints = Breakpoint.all(request);
        walker = new Walker(this, new Wanted(request), numberBase);
        watcher = new Watcher(instrumentation, breakpoints, this, numberBase);
    }

    public static void premain(String options, Instrumentation instrumentation) throws IOException {
        // A test runner may pass on its own JVM options as well as the environment.
        Connection connection = started ? null : Connection.open();
        started = true;
        if (connection != null) {
            instrumentation.addTransformer(new Forks());
            Launcher launcher = new Launcher(connection.pipe());
            new Agent(instrumentation, Json.parse(connection.request()), launcher, connection.numberBase()).start();
        }
    }

    public void start() {
        launcher.started();
        runAtShutdown();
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

    private void runAtShutdown() {
        try {
            Class<?> shutdown = opened(Class.forName("java.lang.Shutdown"));
            Method add = shutdown.getDeclaredMethod("add", int.class, boolean.class, Runnable.class);
            add.setAccessible(true);
            add.invoke(null, LAST_SHUTDOWN_SLOT, false, this);
        } catch (ReflectiveOperationException slotIsUnavailable) {
            Runtime.getRuntime().addShutdownHook(new Thread(this));
        }
    }

    /** Sends the last lines. */
    @Override
    public void run() {
        ending = true;
        Probe.ignoreThread(true);
        Throwable failure = Probe.takeFailure();
        if (failure != null) {
            fail("a dump is lost: " + failure);
        }
        for (String name : walker.unreadableClasses()) {
            warn("some dumps are cut: a " + name + " was changing, damaged, or needed the program's code to be read");
        }
        watcher.reportUnloaded();
        launcher.close(breakpoints, walker.missingRoots());
    }

    @Override
    public void dump(Breakpoint breakpoint, Moment moment) {
        if (ending) {
            return;
        }
        // A lambda would cost every run the start-up of method handles.
        launcher.dump(breakpoint, new Consumer<>() {
            @Override
            public void accept(JsonWriter out) {
                walker.dump(moment, out);
            }
        });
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

    @Override
    public Class<?>[] loadedClasses() {
        return instrumentation.getAllLoadedClasses();
    }
}
