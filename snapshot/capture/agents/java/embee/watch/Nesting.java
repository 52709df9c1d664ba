package embee.watch;

/**
 * How deep one thread is in the methods of one class. A static method has no object to leave half changed, so the
 * instance methods that it calls are still outermost.
 */
final class Nesting {
    private int instanceCalls;
    private int staticCalls;

    /** Whether the call that starts now is an outermost one. */
    boolean enter(boolean isStatic) {
        return isStatic ? staticCalls++ == 0 && instanceCalls == 0 : instanceCalls++ == 0;
    }

    void leave(boolean isStatic) {
        if (isStatic) {
            staticCalls--;
        } else {
            instanceCalls--;
        }
    }
}
