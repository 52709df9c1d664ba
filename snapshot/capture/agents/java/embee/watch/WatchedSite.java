package embee.watch;

import embee.rewrite.Method;
import embee.rewrite.Probe;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;

/** A probed method, which turns its calls into those that its breakpoints see. */
final class WatchedSite implements Probe.Site {
    private static final Object[] NONE = new Object[0];

    final List<Role> roles = new ArrayList<>();
    final Watcher watcher;
    final Place place;
    final String className;
    final boolean isStatic;
    final boolean isConstructor;
    final boolean returnsValue;
    final boolean onlyReads;
    /** For a static method, an object that stands for its class's static fields, if dumps hold any; else null. */
    final Object statics;

    private final boolean isJdk;
    private final boolean isSynchronized;

    WatchedSite(Watcher watcher, Place place, String className, Method method, boolean isJdk) {
        this.watcher = watcher;
        this.place = place;
        this.className = className;
        this.isJdk = isJdk;
        isStatic = method.isStatic();
        isConstructor = method.isConstructor();
        returnsValue = method.returnsValue();
        onlyReads = method.onlyReads();
        isSynchronized = Modifier.isSynchronized(method.access);
        statics = isStatic && watcher.dumpsStatics ? className.intern() : null;
    }

    @Override
    public Probe.Call enter(Object receiver, Object[] arguments) {
        if (watcher.isPaused()) {
            return null;
        }
        boolean isSeen = false;
        Call first = null;
        for (int i = roles.size() - 1; i >= 0; i--) {
            Role role = roles.get(i);
            if (sees(role.breakpoint.family, receiver)) {
                isSeen = true;
                if (role.kind != Role.Kind.GUARD) {
                    Call call = new Call(this, role, receiver, arguments);
                    call.next = first;
                    first = call;
                }
            }
        }
        if (!isSeen) {
            return null;
        }
        watcher.catchUp();
        Activity.Frame frame = onlyReads
                ? null
                : Activity.own().enter(isStatic ? statics : receiver, isStatic ? arguments : NONE, isSynchronized);
        if (first == null && frame == null) {
            return null;
        }
        Running running = new Running(first, frame);
        running.begin();
        return running;
    }

    private boolean sees(Family family, Object receiver) {
        // The JDK uses its own classes all the time; only the program's use of them is of interest.
        if (isJdk && family.isJdk && !Callers.isProgram(Callers.find())) {
            return false;
        }
        return family == null || receiver == null || family.covers(receiver);
    }

    /** A call in progress, with the first of its views and the frame that shows it to other threads. Either may be null. */
    private record Running(Call first, Activity.Frame frame) implements Probe.Call {
        void begin() {
            boolean dumps = false;
            for (Call call = first; call != null; call = call.next) {
                dumps |= call.begin();
            }
            boolean hasGate = dumps && Gate.close();
            try {
                for (Call call = dumps ? first : null; call != null; call = call.next) {
                    call.dumpEntry(hasGate);
                }
            } catch (RuntimeException | Error cause) {
                // The call goes on, and must still be heard to end.
                Probe.noteFailure(cause);
            } finally {
                if (hasGate) {
                    Gate.open();
                }
            }
        }

        @Override
        public void leave(Object outcome, boolean threw) {
            boolean dumps = false;
            boolean hasGate = false;
            try {
                try {
                    for (Call call = first; call != null; call = call.next) {
                        dumps |= call.end(threw);
                    }
                    hasGate = dumps && Gate.close();
                } finally {
                    // The frame stays until now, so that no other thread dumps this call's changes as part of its own.
                    Activity.own().leave(frame);
                }
                for (Call call = dumps ? first : null; call != null; call = call.next) {
                    call.dumpExit(hasGate, outcome, threw);
                }
            } finally {
                if (hasGate) {
                    Gate.open();
                }
            }
            for (Call call = first; call != null; call = call.next) {
                call.lookAtDropped();
            }
        }
    }
}
