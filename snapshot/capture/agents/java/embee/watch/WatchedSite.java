package embee.watch;

import embee.rewrite.Method;
import embee.rewrite.Probe;
import embee.walk.Moment;
import java.util.ArrayList;
import java.util.List;

/** A probed method or line, which turns the calls of its probes into the hits of its breakpoints. */
final class WatchedSite implements Probe.Site {
    final List<Breakpoint> breakpoints = new ArrayList<>();

    private final Watcher watcher;
    private final Place place;
    private final boolean isJdk;
    private final boolean isStatic;
    private final boolean isConstructor;
    private final boolean returnsValue;

    WatchedSite(Watcher watcher, Place place, Method method, boolean isJdk) {
        this.watcher = watcher;
        this.place = place;
        this.isJdk = isJdk;
        isStatic = method.isStatic();
        isConstructor = method.isConstructor();
        returnsValue = method.returnsValue();
    }

    @Override
    public Probe.Call enter(Object receiver, Object[] variables) {
        // The JDK uses its own classes all the time; only the program's use of them is of interest.
        if (watcher.isPaused() || isJdk && !Callers.isProgram(Callers.find())) {
            return null;
        }
        Call last = null;
        for (Breakpoint breakpoint : breakpoints) {
            last = new Call(breakpoint, receiver, variables, last);
            last.begin();
        }
        return last;
    }

    /** One call, as one breakpoint sees it. */
    private final class Call implements Probe.Call {
        private final Breakpoint breakpoint;
        private final Object receiver;
        private final Object[] arguments;
        private final Call earlier;
        private Nesting nesting;
        private boolean isHit = true;
        private long hit;
        private long number;
        private String caller;

        Call(Breakpoint breakpoint, Object receiver, Object[] arguments, Call earlier) {
            this.breakpoint = breakpoint;
            this.receiver = receiver;
            this.arguments = arguments;
            this.earlier = earlier;
        }

        void begin() {
            if (breakpoint.isWholeClass()) {
                nesting = watcher.nesting(breakpoint);
                isHit = nesting.enter(isStatic) && !isConstructor;
            }
            hit = isHit && breakpoint.dumpsEntry ? breakpoint.hit() : 0;
            if (hit > 0) {
                number = breakpoint.dumpsExit ? watcher.nextCall() : 0;
                dump(place.entry(receiver, arguments));
            }
        }

        @Override
        public void leave(Object value, boolean threw) {
            if (nesting != null) {
                nesting.leave(isStatic);
            }
            if (earlier != null) {
                earlier.leave(value, threw);
            }
            // An object whose constructor threw was never meant to be valid.
            if (isHit && !breakpoint.dumpsEntry && !(threw && isConstructor)) {
                hit = breakpoint.hit();
            }
            if (hit > 0 && breakpoint.dumpsExit) {
                Moment moment = place.exit(receiver, arguments, threw);
                dump(threw ? moment.root("exception", value) : returnsValue ? moment.root("result", value) : moment);
            }
        }

        private void dump(Moment moment) {
            caller = caller == null ? Callers.place(Callers.find()) : caller;
            moment.caller = caller;
            moment.hit = hit;
            moment.call = number;
            watcher.listener.dump(breakpoint, moment);
            if (!breakpoint.dumpsExit || !moment.event.equals("entry")) {
                breakpoint.dumped();
            }
        }
    }
}
