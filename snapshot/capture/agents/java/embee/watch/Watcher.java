package embee.watch;

import embee.rewrite.ClassFile;
import embee.rewrite.Probe;
import embee.walk.Jvm;
import embee.walk.Names;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;

/** Puts probes into the classes that breakpoints name, as they load. Other classes are left as they are. */
public final class Watcher implements ClassFileTransformer {
    /** A probe runs these before it can know that it is within another. */
    private static final Set<String> UNWATCHABLE = Set.of(
            "Object", "Thread", "ThreadLocal", "Integer", "Long", "Short", "Byte", "Character", "Boolean", "Float",
            "Double", "Number", "ref.Reference", "ref.WeakReference");

    final Listener listener;

    private final Instrumentation instrumentation;
    private final List<Breakpoint> breakpoints;
    private final ThreadLocal<Nesting[]> nestings = new ThreadLocal<>();
    private final AtomicLong lastCall;
    private volatile boolean paused;

    /** Calls are numbered from {@code callBase + 1}. */
    public Watcher(Instrumentation instrumentation, List<Breakpoint> breakpoints, Listener listener, long callBase) {
        this.instrumentation = instrumentation;
        this.breakpoints = breakpoints;
        this.listener = listener;
        lastCall = new AtomicLong(callBase);
    }

    public void install() {
        // The transformer cannot use a class of the JDK while that is loading. So what it runs for every class is
        // run once now, and watched classes of the JDK are loaded before it is installed.
        Probe.ignoreThread(Probe.ignoreThread(true));
        named(Object.class.getName(), Jvm.isJdk(Object.class.getModule()));
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.jdkClasses().length > 0) {
                Callers.find();
            }
        }
        instrumentation.addTransformer(this, true);
        retransform();
    }

    /** Takes the probes out again. */
    public void remove() {
        paused = true;
        instrumentation.removeTransformer(this);
        retransform();
    }

    /** Says of each breakpoint whose class never came what else was loaded. */
    public void reportUnloaded() {
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.hits() > 0) {
                continue;
            }
            if (breakpoint.file != null) {
                String reason = "the program loaded no class that was compiled from `" + breakpoint.file + "`";
                listener.missing(breakpoint, reason, "", List.of(), 0);
            } else if (!breakpoint.className.isEmpty()) {
                String reason = "the program loaded no class `" + breakpoint.className + "`";
                listener.missing(breakpoint, reason, breakpoint.className, candidates(breakpoint.className), 0);
            }
        }
    }

    @Override
    public byte[] transform(Module module, ClassLoader loader, String internalName, Class<?> old, ProtectionDomain domain,
            byte[] bytes) {
        if (internalName == null || internalName.startsWith("embee/")) {
            return null;
        }
        String name = internalName.replace('/', '.');
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            boolean isJdk = Jvm.isJdk(module);
            List<Breakpoint> named = named(name, isJdk);
            if (named.isEmpty()) {
                return null;
            }
            if (name.startsWith("java.lang.") && UNWATCHABLE.contains(Names.outermost(name).substring(10))) {
                throw new IllegalArgumentException("the agent itself depends on it");
            }
            byte[] rewritten = new ClassPlan(this, new ClassFile(bytes), isJdk).rewrite(named);
            if (rewritten != null && !seesProbe(loader)) {
                throw new IllegalArgumentException("its class loader cannot see embee's classes");
            }
            return rewritten;
        } catch (RuntimeException | Error cause) {
            // The JVM would drop this silently, and load the class unwatched.
            listener.fail("cannot watch " + name + ": " + (cause.getMessage() == null ? cause : cause.getMessage()));
            return null;
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    /** While paused, the probes stay but new calls are no hits. */
    public void pause(boolean paused) {
        this.paused = paused;
    }

    boolean isPaused() {
        return paused;
    }

    long nextCall() {
        return lastCall.incrementAndGet();
    }

    Nesting nesting(Breakpoint breakpoint) {
        if (nestings.get() == null) {
            nestings.set(new Nesting[breakpoints.size()]);
        }
        Nesting[] all = nestings.get();
        if (all[breakpoint.index] == null) {
            all[breakpoint.index] = new Nesting();
        }
        return all[breakpoint.index];
    }

    private static boolean seesProbe(ClassLoader loader) {
        try {
            return Class.forName(Probe.class.getName(), false, loader) == Probe.class;
        } catch (ClassNotFoundException absent) {
            return false;
        }
    }

    private List<Breakpoint> named(String className, boolean isJdk) {
        List<Breakpoint> named = new ArrayList<>();
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.mayBeIn(className, isJdk)) {
                named.add(breakpoint);
            }
        }
        return named;
    }

    private List<Class<?>> namedAmongLoaded() {
        List<Class<?>> found = new ArrayList<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            if (!type.getName().startsWith("embee.")
                    && !named(type.getName(), Jvm.isJdk(type.getModule())).isEmpty()
                    && instrumentation.isModifiableClass(type)) {
                found.add(type);
            }
        }
        return found;
    }

    private void retransform() {
        for (Class<?> type : namedAmongLoaded()) {
            try {
                instrumentation.retransformClasses(type);
            } catch (UnmodifiableClassException | LinkageError cause) {
                listener.fail("cannot watch " + type.getName() + ": " + cause);
            }
        }
    }

    /** The program's classes, and those of the JDK that the name would mean if it were given in full. */
    private Set<String> candidates(String typed) {
        Set<String> names = new TreeSet<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            String name = type.getName();
            boolean isCandidate = Jvm.isJdk(type.getModule()) ? Names.matches(typed, name) : !name.startsWith("embee.");
            if (isCandidate && !type.isArray() && !type.isHidden()) {
                names.add(name);
            }
        }
        return names;
    }
}
