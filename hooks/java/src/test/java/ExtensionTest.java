import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import embee.junit.Conforms;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Runs small test classes under JUnit, and looks at which of their tests fail. */
class ExtensionTest {
    /** Adds wrongly from 100 on. */
    static final class Counter {
        private int count;

        void add(int amount) {
            count += Math.min(amount, 99);
        }
    }

    static final class Crate {
        private final List<Crate> children = new ArrayList<>();
        private Crate parent;

        Crate add(Crate child) {
            children.add(child);
            child.parent = this;
            return this;
        }

        void clear(boolean resetsParents) {
            children.forEach(child -> child.parent = resetsParents ? null : this);
            children.clear();
        }
    }

    @Conforms(spec = "hooks/java/src/test/resources/crate.als")
    static final class Removals {
        @Test void resets() {
            new Crate().add(new Crate()).clear(true);
        }

        @Test void forgets() {
            new Crate().add(new Crate()).clear(false);
        }
    }

    static class Wallet {
        int coins;

        public void spend(int amount) {
            coins -= Math.min(amount, coins);
        }
    }

    static final class Overdraft extends Wallet {
        @Override public void spend(int amount) {
            coins -= amount;
        }
    }

    @Conforms(spec = "hooks/java/src/test/resources/wallet.als", watch = "Wallet.*")
    static final class WholeClass {
        @Test void correct() {
            new Wallet().spend(5);
        }

        @Test void override() {
            Wallet overdraft = new Overdraft();
            overdraft.spend(5);
            overdraft.coins = 0;
        }

        @Test void pastTheMethods() {
            new Wallet().coins = -1;
            System.gc();
        }
    }

    @SuppressWarnings("serial")
    static final class Debts extends HashMap<String, Integer> {}

    @Conforms(spec = "hooks/java/src/test/resources/debts.als", watch = "Debts.*")
    static final class Inherited {
        @Test void correct() {
            new Debts().put("rent", 1);
            new HashMap<>().put("rent", -1);
        }

        @Test void mendedLater() {
            Debts debts = new Debts();
            debts.put("rent", -1);
            debts.clear();
        }
    }

    /** With one track, no track has a successor to be linked back from. */
    @Conforms(spec = Lists.SPEC, watch = "Playlist.add", strict = true)
    static final class TooFewStates {
        @Test void one() {
            Lists.of(1);
        }
    }

    @Conforms(spec = "hooks/java/src/test/resources/wallet.als", watch = {"Wallet.spend", "Walet.*"}, strict = true)
    static final class MisspeltClass {
        @Test void spends() {
            new Wallet().spend(1);
        }
    }

    @Conforms(spec = Lists.SPEC, watch = "Playlist.*")
    static final class States {
        @Test void correct() {
            Lists.of(3).remove("track 1");
        }

        @Test void buggy() throws ReflectiveOperationException {
            Lists.removeBadly(Lists.of(3));
        }

        @Test void buggyOnAnotherThread() throws InterruptedException {
            Thread thread = new Thread(() -> assertDoesNotThrow(this::buggy));
            thread.start();
            thread.join();
        }
    }

    @Conforms(spec = "hooks/java/src/test/resources/counter.als")
    static final class Contracts {
        @Test void small() {
            new Counter().add(5);
        }

        @Test void large() {
            new Counter().add(500);
        }
    }

    static final class Mistakes {
        @Conforms(spec = Lists.SPEC, watch = "Playlist.remove")
        @Test void neverCalled() {
            Lists.of(1);
        }

        @Conforms(spec = Lists.SPEC, watch = {"Playlist.add", "Playlist.delete"})
        @Test void misspelt() {
            Lists.of(1);
        }
    }

    @Test void aWatchedMethodThatBreaksAFactFailsItsTest() {
        Map<String, String> failures = run(States.class, 3);
        assertEquals(Set.of("buggy()", "buggyOnAnotherThread()"), failures.keySet(), failures::toString);
        assertTrue(failures.get("buggy()").contains("LinksMirror"), failures::toString);
    }

    @Test void aBrokenContractFailsItsTest() {
        Map<String, String> failures = run(Contracts.class, 2);
        assertEquals(Set.of("large()"), failures.keySet(), failures::toString);
        assertTrue(failures.get("large()").contains("500"), failures::toString);
    }

    @Test void aWholeClassHasItsOverridesAndALastLook() {
        Map<String, String> failures = run(WholeClass.class, 3);
        assertEquals(Set.of("override()", "pastTheMethods()"), failures.keySet(), failures::toString);
        assertTrue(failures.values().stream().allMatch(text -> text.contains("Solvent")), failures::toString);
    }

    @Test void whatAClassInheritsFromTheJdkIsWatched() {
        Map<String, String> failures = run(Inherited.class, 2);
        assertEquals(Set.of("mendedLater()"), failures.keySet(), failures::toString);
        assertTrue(failures.get("mendedLater()").contains("exit of java.util.HashMap.put"), failures::toString);
    }

    @Test void aContractSeesTheObjectsThatItsCallRemoved() {
        assertEquals(Set.of("forgets()"), run(Removals.class, 2).keySet());
    }

    @Test void aStrictSessionFailsIfAFactWasNeverTested() {
        Map<String, String> failures = run(TooFewStates.class, 1);
        assertEquals(Set.of("JUnit Jupiter"), failures.keySet(), failures::toString);
        assertTrue(failures.get("JUnit Jupiter").contains("LinksMirror"), failures::toString);
    }

    @Test void aStrictSessionFailsIfSomethingWatchedWasNeverCalled() {
        Map<String, String> failures = run(MisspeltClass.class, 1);
        assertEquals(Set.of("JUnit Jupiter"), failures.keySet(), failures::toString);
        assertTrue(failures.get("JUnit Jupiter").contains("no test called `Walet.*`"), failures::toString);
    }

    @Test void watchingNothingIsNoPass() {
        Map<String, String> failures = run(Mistakes.class, 2);
        assertTrue(failures.get("neverCalled()").contains("nothing was checked"), failures::toString);
        assertTrue(failures.get("misspelt()").contains("declares no such method"), failures::toString);
    }

    /** The failures of a class of tests, by the name of the test. */
    static Map<String, String> run(Class<?> tests, int expectedCount) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(LauncherDiscoveryRequestBuilder.request().selectors(selectClass(tests)).build(), listener);
        assertEquals(expectedCount, listener.getSummary().getTestsStartedCount());
        Map<String, String> failures = new TreeMap<>();
        listener.getSummary().getFailures().forEach(failure ->
                failures.put(failure.getTestIdentifier().getDisplayName(), describe(failure.getException())));
        return failures;
    }

    private static String describe(Throwable failure) {
        return failure == null ? "" : failure + "\n" + describe(failure.getCause());
    }
}
