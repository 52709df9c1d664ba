package embee.watch;

import java.util.concurrent.atomic.AtomicLong;

/** What one probed method means to one breakpoint. */
final class Role {
    enum Kind {
        /** The breakpoint names the method, or one that it overrides. */
        NAMED,
        /** Another method of that class. It gives no hit, but other threads must not dump the object meanwhile. */
        GUARD,
        /** Under {@code Class.*}, a method whose outermost calls are hits. */
        OPERATION,
        /** One that is neither public nor private, in a class with no public methods. The named class decides. */
        UNMARKED,
        /** One that is not public, in a class that has public methods. It may override an operation that is not public. */
        INTERNAL,
        /** A private method or constructor, or the constructor of a supertype. */
        PRIVATE
    }

    final Breakpoint breakpoint;
    final Kind kind;
    /** The method's name in the account. */
    final String label;
    final AtomicLong hits = new AtomicLong();

    private final String methodName;

    Role(Breakpoint breakpoint, Kind kind, String label, String methodName) {
        this.breakpoint = breakpoint;
        this.kind = kind;
        this.label = label;
        this.methodName = methodName;
    }

    /** Whether a call from outside is a hit. A subclass is loaded before the named class, so this is settled late. */
    boolean isWatched() {
        return kind == Kind.NAMED || kind == Kind.OPERATION
                || kind == Kind.UNMARKED && !breakpoint.family.hasPublicOperations
                || kind == Kind.INTERNAL && breakpoint.family.otherOperations.contains(methodName);
    }
}
