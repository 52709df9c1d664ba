package embee.watch;

import embee.walk.Held;
import embee.walk.Moment;
import embee.watch.Instances.Instance;
import java.lang.StackWalker.StackFrame;
import java.util.List;
import java.util.Set;

/** One call of a probed method, as one breakpoint sees it: whether it is a hit, and its dumps. */
final class Call {
    /** The same call, as the next breakpoint sees it; or null. */
    Call next;

    private final WatchedSite site;
    private final Role role;
    private final Breakpoint breakpoint;
    private final Object receiver;
    private final Object[] arguments;
    private final Nesting nesting;
    private Call outer;
    private Instance instance;
    private boolean isOutermost;
    /** The hit's number if it is to be dumped, else 0. */
    private long hit;
    private long number;
    private StackFrame caller;
    /** Null unless the entry and the exit are both dumped. */
    private Held held;
    private Activity.Span span;
    /** The objects that other threads worked on during the call; null if that is not known. */
    private Set<Object> meanwhile = Set.of();
    private List<Instance> changed = List.of();

    Call(WatchedSite site, Role role, Object receiver, Object[] arguments) {
        this.site = site;
        this.role = role;
        this.receiver = receiver;
        this.arguments = arguments;
        breakpoint = role.breakpoint;
        nesting = site.watcher.nesting(breakpoint);
    }

    /** Returns whether the entry is to be dumped. */
    boolean begin() {
        outer = nesting.innermost;
        nesting.innermost = this;
        if (breakpoint.isWholeClass()) {
            isOutermost = nesting.enter(site.isStatic);
            nesting.hasPutOffHit = !isOutermost && (nesting.hasPutOffHit || role.isWatched());
            noteReceiver();
        } else {
            isOutermost = !isSuperCall();
        }
        boolean hasEntry = !(site.isConstructor && breakpoint.isWholeClass());
        if (breakpoint.dumpsEntry && isOutermost && role.isWatched() && hasEntry) {
            countHit();
        }
        return hit > 0;
    }

    /** An override and the method that it calls with {@code super} are one call. */
    private boolean isSuperCall() {
        return outer != null && receiver != null && outer.receiver == receiver && !outer.site.className.equals(site.className);
    }

    private void noteReceiver() {
        if (receiver == null || !isOutermost && (site.onlyReads && !site.isConstructor || isOuterReceiver())) {
            return;
        }
        instance = breakpoint.instances.of(receiver);
        instance.test = Tests.current();
        if (site.isConstructor || isOutermost) {
            instance.isBuilt = !site.isConstructor;
        }
        if (!isOutermost) {
            nesting.noteChanged(instance);
        }
    }

    /** Whether the enclosing call has already noted this receiver. */
    private boolean isOuterReceiver() {
        return outer != null && outer.receiver == receiver;
    }

    /** Returns whether the exit is to be dumped. */
    boolean end(boolean threw) {
        nesting.innermost = outer;
        // A superclass's constructor ends before the object is whole, and one that threw never made it valid.
        boolean isWhole = !site.isConstructor
                || !threw && (!breakpoint.isWholeClass() || receiver.getClass().getName().equals(site.className));
        if (breakpoint.isWholeClass()) {
            nesting.leave(site.isStatic);
            if (site.isConstructor && isWhole && instance != null) {
                instance.isBuilt = true;
            }
        }
        if (span != null) {
            meanwhile = span.end();
        }
        boolean isHit = hit > 0;
        if (!breakpoint.dumpsEntry && isOutermost && isWhole && isExitAHit()) {
            countHit();
            isHit = true;
        }
        if (isOutermost && breakpoint.isWholeClass() && (isHit || !site.isConstructor)) {
            changed = nesting.takeChanged();
        }
        if (isOutermost && breakpoint.isWholeClass() && isWhole && !breakpoint.isSpent()) {
            guardInstances();
        }
        return hit > 0 && breakpoint.dumpsExit;
    }

    /** The program gets these into its hands now. Others that the call made and dropped were scratch objects. */
    private void guardInstances() {
        Rescue rescue = breakpoint.instances.rescue;
        if (instance != null) {
            rescue.guard(instance, breakpoint.family.hasFinalizer);
        }
        for (Instance other : changed) {
            rescue.guard(other, breakpoint.family.hasFinalizer);
        }
    }

    /** For a call that has ended, and whose dumps have been taken. */
    void lookAtDropped() {
        if (isOutermost && breakpoint.instances.rescue.hasDropped()) {
            site.watcher.lookAtDropped(breakpoint);
        }
    }

    private boolean isExitAHit() {
        if (!breakpoint.isWholeClass()) {
            return true;
        } else if (!site.isConstructor) {
            // A method that is not public gives a hit only in place of the public ones that it called.
            return role.isWatched() || nesting.hasPutOffHit;
        }
        // A factory, or the constructor that called this one, may have more to set.
        return role.isWatched() && !nesting.isInStaticCall() && !(caller() != null
                && caller().getMethodName().equals("<init>") && caller().getClassName().equals(site.className));
    }

    private void countHit() {
        role.hits.incrementAndGet();
        hit = breakpoint.hit();
    }

    /** Dumps the entry if this thread has closed the gate, and else counts the hit as skipped. */
    void dumpEntry(boolean hasGate) {
        if (hit == 0) {
            return;
        }
        Moment moment = site.place.entry(receiver, arguments);
        if (breakpoint.dumpsExit) {
            number = site.watcher.nextCall();
            held = new Held();
            moment.toHold = held;
            span = Activity.own().new Span();
        }
        if (!(hasGate && dump(moment))) {
            skip();
        } else if (!breakpoint.dumpsExit) {
            breakpoint.dumped();
        }
    }

    /** The same for the exit, and then for the other instances that nested calls changed. */
    void dumpExit(boolean hasGate, Object outcome, boolean threw) {
        if (hit == 0 || !breakpoint.dumpsExit) {
            return;
        }
        Moment moment = site.place.exit(receiver, arguments, threw);
        if (threw || site.returnsValue) {
            moment.root(threw ? "exception" : "result", outcome);
        }
        moment.held = held;
        Dumper dumper = site.watcher.dumper;
        long since = hasGate && !changed.isEmpty() ? dumper.nextWalk() : 0;
        if (!(hasGate && meanwhile != null && dump(moment))) {
            skip();
            return;
        }
        if (!changed.isEmpty()) {
            Moment like = moment.withoutRoots();
            if (breakpoint.dumpsEntry) {
                // A contract must not take these for the exits of calls.
                like.event = "end";
                like.hit = 0;
            }
            dumper.lookAt(breakpoint, changed, like, since, false);
        }
        breakpoint.dumped();
    }

    private boolean dump(Moment moment) {
        moment.caller = Callers.place(caller());
        moment.hit = hit;
        moment.call = number;
        return site.watcher.dumper.dump(breakpoint, moment, receiver == null ? site.statics : receiver, meanwhile);
    }

    private void skip() {
        hit = 0;
        site.watcher.skip(breakpoint);
    }

    private StackFrame caller() {
        caller = caller == null ? Callers.find() : caller;
        return caller;
    }
}
