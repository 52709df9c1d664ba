package embee.watch;

/**
 * How deep one thread is in the methods of one class. A static method has no object to leave half changed, so the
 * instance methods that it calls are still outermost.
 */
public final class Nesting {
    private int instanceCalls;
    private int staticCalls;

    public Nesting() {}

    /** Whether the call that starts now is an outermost one. */
    public boolean enter(boolean isStatic) {
        return isStatic ? staticCalls++ == 0 && instanceCalls == 0 : instanceCalls++ == 0;
    }

    public void leave(boolean isStatic) {
        if (isStatic) {
            staticCalls--;
        } else {
            instanceCalls--;
        }
    }
}
