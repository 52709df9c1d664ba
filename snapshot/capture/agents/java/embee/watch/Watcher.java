package embee.watch;

import embee.rewrite.Probe;
import embee.rewrite.Route;
import embee.walk.Jvm;
import embee.walk.Moment;
import embee.walk.Names;
import embee.walk.Walker;
import embee.watch.Instances.Instance;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;

/** Watches some breakpoints, from putting their probes in to the last look and the account. */
public final class Watcher {
    final Listener listener;
    final Dumper dumper;
    final boolean dumpsStatics;
    final Route jdkRoute;

    private final Instrumentation instrumentation;
    private final List<Breakpoint> breakpoints;
    private final List<Family> families = new ArrayList<>();
    private final Transformer transformer;
    private final ThreadLocal<Nesting[]> nestings = new ThreadLocal<>();
    private final AtomicLong lastCall;
    private volatile boolean paused;

    /** The listener must take its dumps with {@code walker}. Calls are numbered from {@code callBase + 1}. */
    public Watcher(Instrumentation instrumentation, List<Breakpoint> breakpoints, Walker walker, Listener listener,
            Route jdkRoute, long callBase) {
        this.jdkRoute = jdkRoute;
        this.instrumentation = instrumentation;
        this.breakpoints = breakpoints;
        this.listener = listener;
        dumper = new Dumper(walker, listener);
        dumpsStatics = walker.dumpsStatics();
        transformer = new Transformer(this, breakpoints);
        lastCall = new AtomicLong(callBase);
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.family != null) {
                families.add(breakpoint.family);
            }
            if (breakpoint.isWholeClass()) {
                walker.trackChanges(breakpoint.family);
            }
        }
    }

    public void install() {
        // The transformer cannot use a class of the JDK while that is loading. So what it runs for every class is
        // run once now, and watched classes of the JDK are loaded before it is installed.
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            transformer.concerned(Object.class.getName(), Jvm.isJdk(Object.class.getModule()));
            for (Breakpoint breakpoint : breakpoints) {
                if (breakpoint.jdkClasses().length > 0) {
                    Callers.find();
                }
            }
            instrumentation.addTransformer(transformer, true);
            admitLoaded();
            retransform(null);
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    /** Takes the probes out again. */
    public void remove() {
        paused = true;
        instrumentation.removeTransformer(transformer);
        retransform(null);
    }

    /**
     * Puts probes into the supertypes that were already loaded when a watched class came to extend them. The transformer
     * cannot do that while it handles another class, so the next probe does.
     */
    public void catchUp() {
        for (int i = 0; i < families.size(); i++) {
            if (families.get(i).hasWaiting()) {
                Set<String> waiting = new HashSet<>();
                families.get(i).takeWaiting(waiting);
                retransform(waiting);
            }
        }
    }

    /** Dumps the instances of each {@code Class.*} that have changed since their last dump, and forgets them all. */
    public void lookLast() {
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.isWholeClass() && !breakpoint.isSpent()) {
                List<Object> held = new ArrayList<>();
                breakpoint.instances.rescue.holdAll(held);
                lookLast(breakpoint, breakpoint.instances.takeAll());
                Reference.reachabilityFence(held);
                long lost = breakpoint.instances.rescue.lost();
                if (lost > 0) {
                    breakpoint.account.unwatchable.put("the collected instances of " + breakpoint.className, lost + " got no "
                            + "last look, because they have a finalizer, memory ran short, or finalizers do not run");
                }
            }
        }
    }

    /** Gives their last look to the instances that the program has dropped. An outermost call has just ended. */
    void lookAtDropped(Breakpoint breakpoint) {
        List<Object> held = new ArrayList<>();
        List<Instance> dropped = breakpoint.instances.rescue.takeDropped(held);
        List<Instance> inUse = breakpoint.isSpent() ? List.of() : lookLast(breakpoint, dropped);
        breakpoint.instances.rescue.giveBack(inUse);
        dropped.removeAll(new HashSet<>(inUse));
        for (Instance instance : dropped) {
            instance.object.clear();
        }
        Reference.reachabilityFence(held);
    }

    /** Returns those that could not be looked at. */
    private List<Instance> lookLast(Breakpoint breakpoint, List<Instance> instances) {
        if (!Gate.close()) {
            return instances;
        }
        try {
            Moment like = new Moment();
            like.className = breakpoint.className;
            like.event = "end";
            return dumper.lookAt(breakpoint, instances, like, dumper.nextWalk(), true);
        } finally {
            Gate.open();
        }
    }

    /** Completes the accounts, and reports the watched classes that were loaded past the transformer. */
    public void settleAccounts() {
        for (Class<?> type : families.isEmpty() ? new Class<?>[0] : instrumentation.getAllLoadedClasses()) {
            for (Breakpoint breakpoint : isProgram(type) ? breakpoints : List.<Breakpoint>of()) {
                if (breakpoint.family == null || !breakpoint.family.test(type)) {
                    continue;
                } else if (!breakpoint.family.isPlanned(type.getName())) {
                    listener.escaped("`" + type.getName() + "` was loaded without its probes, as happens when another "
                            + "agent loads a class while it rewrites one");
                } else if (breakpoint.isWholeClass() && breakpoint.mayBeIn(type.getName(), false)) {
                    breakpoint.account.addInherited(type, Names.member(Names.dotted(type.getName())), breakpoint.family);
                }
            }
        }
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

    /** Counts a hit that was to be dumped, but overlapped another thread's call. */
    void skip(Breakpoint breakpoint) {
        breakpoint.dumped();
        if (breakpoint.account.skipped.getAndIncrement() == 0) {
            listener.skipped(breakpoint);
        }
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

    private boolean isProgram(Class<?> type) {
        return !Jvm.isJdk(type.getModule()) && !type.getName().startsWith("embee.") && instrumentation.isModifiableClass(type);
    }

    /** The JDK's own subclasses of a watched class join when the program first uses one. */
    private void admitLoaded() {
        for (Class<?> type : families.isEmpty() ? new Class<?>[0] : instrumentation.getAllLoadedClasses()) {
            for (Breakpoint breakpoint : breakpoints) {
                if (breakpoint.family != null && (isProgram(type) || breakpoint.mayBeIn(type.getName(), true))) {
                    breakpoint.family.admit(type);
                }
            }
        }
    }

    /** Rewrites the loaded classes of some names, or with null, all that a breakpoint concerns. */
    private void retransform(Set<String> names) {
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            String name = type.getName();
            boolean isChosen = names == null
                    ? !transformer.concerned(name, Jvm.isJdk(type.getModule())).isEmpty()
                    : names.contains(name);
            try {
                if (isChosen && !name.startsWith("embee.") && instrumentation.isModifiableClass(type)) {
                    instrumentation.retransformClasses(type);
                }
            } catch (UnmodifiableClassException | LinkageError cause) {
                listener.fail("cannot watch " + name + ": " + cause);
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
