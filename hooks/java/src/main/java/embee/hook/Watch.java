package embee.hook;

import embee.rewrite.Probe;
import embee.walk.Json;
import embee.walk.JsonWriter;
import embee.walk.Moment;
import embee.watch.Breakpoint;
import embee.watch.Listener;
import embee.watch.Tests;
import embee.watch.Watcher;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Checks watched methods while tests run. A failure is kept for the test's end, because the code under test could
 * catch it. Not for use outside the hook.
 */
public final class Watch implements Listener {
    public final Checker checker;
    final List<Breakpoint> breakpoints;

    private final Watcher watcher;
    /** The first failure of each running test, by its thread. */
    private final Map<Thread, AtomicReference<AssertionError>> tests = new ConcurrentHashMap<>();
    private final Set<Breakpoint> found = ConcurrentHashMap.newKeySet();
    private final Map<Breakpoint, String> missing = new ConcurrentHashMap<>();
    private volatile String broken;

    /** Watches the mapping's contracts, and checks the state on leaving each of {@code methods}. */
    public Watch(Checker checker, List<String> methods) {
        this.checker = checker;
        JsonWriter request = new JsonWriter().raw("{\"breakpoints\":[");
        int count = 0;
        for (String text : checker.contracts) {
            describe(text, "call", request.item(count++));
        }
        for (String text : methods) {
            describe(text, "exit", request.item(count++));
        }
        if (count == 0) {
            throw new AssertionError("there is nothing to watch: give `watch`, or bind a contract in the mapping");
        }
        breakpoints = Breakpoint.all(Json.parse(new String(request.raw("]}").toBytes(), StandardCharsets.UTF_8)));
        watcher = new Watcher(TestJvm.instrumentation(), breakpoints, checker.walker, this, new RelayRoute(), 0);
        watcher.pause(true);
        watcher.install();
        checker.watches.add(this);
    }

    public synchronized void startTest(String name) {
        Tests.set(name);
        tests.put(Thread.currentThread(), new AtomicReference<>());
        watcher.pause(false);
    }

    /** Throws the test's first failure. */
    public synchronized void endTest() {
        // Tests that run in parallel share their instances, so the last of them to end looks at them all.
        if (tests.size() == 1) {
            lookLast();
        }
        AtomicReference<AssertionError> failure = tests.remove(Thread.currentThread());
        Tests.set(null);
        watcher.pause(tests.isEmpty());
        Throwable lost = Probe.takeFailure();
        if (failure != null && failure.get() != null) {
            throw failure.get();
        } else if (lost != null || broken != null) {
            throw new AssertionError(lost == null ? broken : "a check was lost", lost);
        }
        for (Breakpoint breakpoint : breakpoints) {
            if (!found.contains(breakpoint) && missing.containsKey(breakpoint)) {
                throw new AssertionError("cannot watch `" + breakpoint.text + "`: " + missing.get(breakpoint));
            }
        }
    }

    private void lookLast() {
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            watcher.catchUp();
            watcher.lookLast();
            checker.release();
        } catch (RuntimeException | AssertionError cause) {
            Probe.noteFailure(cause);
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    /** Warns of what could not be watched, and throws if watched code ran without its probes. */
    void settleAccounts() {
        String shown = broken;
        watcher.settleAccounts();
        if (broken != null && !broken.equals(shown)) {
            throw new AssertionError(broken);
        }
        for (Breakpoint breakpoint : breakpoints) {
            Map<String, List<String>> byReason = new TreeMap<>();
            breakpoint.account.unwatchable().forEach(
                    (name, reason) -> byReason.computeIfAbsent(reason, key -> new ArrayList<>()).add(name));
            byReason.forEach((reason, names) -> warn("cannot watch " + String.join(", ", names) + ": " + reason));
        }
    }

    /** The calls that were checked. */
    public long hits() {
        return breakpoints.stream().mapToLong(each -> each.hits() - each.account.skipped()).sum();
    }

    @Override
    public boolean dump(Breakpoint breakpoint, Moment moment) {
        // A thread that a test started, or borrowed from a pool, counts against every running test.
        AtomicReference<AssertionError> own = tests.get(Thread.currentThread());
        Collection<AtomicReference<AssertionError>> blamed = own == null ? tests.values() : List.of(own);
        if (blamed.stream().allMatch(failure -> failure.get() != null)) {
            return true;
        }
        try {
            moment.breakpoint = breakpoint.text;
            return checker.check(moment);
        } catch (AssertionError failure) {
            blamed.forEach(first -> first.compareAndSet(null, failure));
        }
        return true;
    }

    @Override
    public void skipped(Breakpoint breakpoint) {
        warn("some calls of `" + breakpoint.text + "` were not checked, because another thread was in a call on their objects");
    }

    @Override
    public void escaped(String reason) {
        broken = reason;
    }

    @Override
    public void found(Breakpoint breakpoint) {
        found.add(breakpoint);
    }

    @Override
    public void missing(Breakpoint breakpoint, String reason, String name, Collection<String> known, int rank) {
        // A bare method name may yet turn up in a class that is loaded later.
        if (breakpoint.text.split("\\(", 2)[0].contains(".")) {
            missing.put(breakpoint, reason);
        }
    }

    @Override
    public void warn(String text) {
        Checker.show(text);
    }

    @Override
    public void fail(String text) {
        broken = text;
    }

    private static void describe(String text, String when, JsonWriter out) {
        out.raw("{\"text\":").string(text).raw(",\"when\":").string(when);
        int open = text.indexOf('(');
        if (text.endsWith(".*")) {
            out.raw(",\"kind\":\"class\",\"name\":").string(text.substring(0, text.length() - 2));
        } else {
            out.raw(",\"kind\":\"function\",\"name\":").string(open < 0 ? text : text.substring(0, open));
        }
        if (open >= 0) {
            String list = text.substring(open + 1).replaceAll("[) ]", "");
            out.raw(",\"params\":").strings(list.isEmpty() ? List.of() : List.of(list.split(",(?![^<]*>)")));
        }
        out.raw('}');
    }
}
