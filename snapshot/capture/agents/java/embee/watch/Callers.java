package embee.watch;

import embee.rewrite.Probe;
import embee.walk.Jvm;
import java.lang.StackWalker.StackFrame;
import java.util.Iterator;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the caller of the watched method that this thread is probing. */
final class Callers implements Function<Stream<StackFrame>, StackFrame> {
    /** The caller is within so many frames, which the JVM then hands over at once. */
    private static final int DEPTH = 12;
    private static final StackWalker WALKER = StackWalker.getInstance(Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE), DEPTH);
    private static final Callers INSTANCE = new Callers();

    private Callers() {}

    /** Null at the bottom of the stack. */
    static StackFrame find() {
        return WALKER.walk(INSTANCE);
    }

    static boolean isProgram(StackFrame caller) {
        Class<?> type = caller == null ? Object.class : caller.getDeclaringClass();
        return type.getClassLoader() != null && !Jvm.isJdk(type.getModule()) && !isOwn(type);
    }

    private static boolean isOwn(Class<?> type) {
        return type.getName().startsWith("embee.");
    }

    static String place(StackFrame caller) {
        if (caller == null) {
            return null;
        }
        return caller.getFileName() == null || caller.getLineNumber() < 0
                ? caller.getClassName() + "." + caller.getMethodName()
                : caller.getFileName() + ":" + caller.getLineNumber();
    }

    @Override
    public StackFrame apply(Stream<StackFrame> stack) {
        boolean passedProbe = false;
        for (Iterator<StackFrame> frames = stack.iterator(); frames.hasNext(); ) {
            Class<?> type = frames.next().getDeclaringClass();
            // In a test hook, the probes of the JDK come by way of other classes.
            boolean isProbe = type == Probe.class || passedProbe && isOwn(type);
            if (passedProbe && !isProbe) {
                return frames.hasNext() ? frames.next() : null;
            }
            passedProbe = isProbe;
        }
        return null;
    }
}
