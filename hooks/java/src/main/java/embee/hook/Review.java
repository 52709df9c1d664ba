package embee.hook;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * Judges a whole test session. One check cannot tell that a signature never matches, or that a fact is never put to the
 * test, because the next state might. Not for use outside the hook.
 */
public final class Review {
    private static boolean isScheduled;

    private Review() {}

    /** Reviews the checks of some specifications, and throws one error with all that failed. */
    public static void of(Collection<Checker> checkers) {
        List<String> failures = new ArrayList<>();
        for (Checker checker : checkers) {
            try {
                checker.review();
            } catch (AssertionError failure) {
                failures.add(failure.getMessage());
            }
        }
        if (!failures.isEmpty()) {
            throw new AssertionError(String.join("\n", failures));
        }
    }

    /** Whatever no test framework has reviewed by then is reviewed when the JVM ends. */
    static synchronized void scheduleAtExit() {
        try {
            if (!isScheduled) {
                isScheduled = true;
                Runtime.getRuntime().addShutdownHook(new Thread(Review::atExit, "embee review"));
            }
        } catch (IllegalStateException alreadyEnding) {
            return;
        }
    }

    private static void atExit() {
        try {
            of(Checker.all());
        } catch (AssertionError failure) {
            System.err.println("embee: " + failure.getMessage().stripTrailing());
            failProcess();
        }
    }

    /** Only a halt can change the exit status now. It waits for the other shutdown hooks, such as a coverage tool's. */
    private static void failProcess() {
        Runnable halt = () -> Runtime.getRuntime().halt(1);
        boolean isPutOff = false;
        try {
            isPutOff = new TestJvm().runLast(halt);
        } finally {
            if (!isPutOff) {
                halt.run();
            }
        }
    }
}
