import embee.Embee;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The program's own code runs only where the user has asked for it. */
class AdapterTest {
    static final class Interval implements Iterable<Integer> {
        final int end;

        Interval(int end) {
            this.end = end;
        }

        @Override public Iterator<Integer> iterator() {
            return IntStream.range(0, end).iterator();
        }
    }

    interface Money {
        int cents();
    }

    @Test void anAdapterGivesACollectionItsContent() {
        String spec = "sig Box { v: set Int } fact { Box.v = 0 + 1 }";
        Verdicts.Box box = new Verdicts.Box(new Interval(2));
        Verdicts.assertVerdict("undecided", spec, box);
        // Its content is unknown, but it is still an object with fields.
        Verdicts.assertVerdict("conforms", "sig Interval { end: Int } sig Box { v: Interval } fact { Box.v.end = 2 }", box);
        Verdicts.assertVerdict("conforms", "sig Interval { end: Int } sig Box { v: set Interval } fact { Box.v.end = 2 }",
                new Verdicts.Box(List.of(new Interval(2))));
        Embee.adapt(Interval.class, interval -> IntStream.range(0, interval.end).toArray());
        Verdicts.assertVerdict("conforms", spec, box);
    }

    @Test void anAdapterOfASupertypeGivesAValueOrThrows() {
        Embee.adapt(Money.class, Money::cents);
        String spec = "sig Box { v: Int } fact { Box.v = 5 }";
        Verdicts.assertVerdict("conforms", spec, new Verdicts.Box((Money) () -> 5));
        Verdicts.assertVerdict("undecided", spec, new Verdicts.Box((Money) () -> Integer.parseInt("five")));
    }
}
