package embee.watch;

import embee.rewrite.Probe;
import embee.walk.Moment;
import java.util.ArrayList;
import java.util.List;

/** A probed line. With no breakpoints, it only gives the watcher a turn before a constructor calls its superclass's. */
final class LineSite implements Probe.Site {
    final List<Breakpoint> breakpoints = new ArrayList<>();

    private final Watcher watcher;
    private final Place place;
    private final boolean isJdk;

    LineSite(Watcher watcher, Place place, boolean isJdk) {
        this.watcher = watcher;
        this.place = place;
        this.isJdk = isJdk;
    }

    @Override
    public Probe.Call enter(Object receiver, Object[] variables) {
        if (watcher.isPaused() || isJdk && !Callers.isProgram(Callers.find())) {
            return null;
        }
        watcher.catchUp();
        for (Breakpoint breakpoint : breakpoints) {
            long hit = breakpoint.hit();
            if (hit > 0) {
                Moment moment = place.entry(receiver, variables);
                moment.caller = Callers.place(Callers.find());
                moment.hit = hit;
                dump(breakpoint, moment);
            }
        }
        return null;
    }

    private void dump(Breakpoint breakpoint, Moment moment) {
        boolean hasGate = Gate.close();
        try {
            if (hasGate && watcher.dumper.dumpLine(breakpoint, moment)) {
                breakpoint.dumped();
            } else {
                watcher.skip(breakpoint);
            }
        } finally {
            if (hasGate) {
                Gate.open();
            }
        }
    }
}
