import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.YearMonth;
import java.time.ZonedDateTime;
import java.util.Collection;
import java.util.Date;
import java.util.GregorianCalendar;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the developer of a small shop would check: records, money and times. */
class ShopTest {
    sealed interface Payment permits Card, Voucher {}

    record Card(String last4) implements Payment {}

    record Voucher(String code) implements Payment {}

    record OrderId(long value) {}

    record Item(int quantity, BigDecimal price) {}

    static final class Order {
        final OrderId id;
        final Collection<Item> items;
        final Payment payment = new Card("1234");

        Order(long id, Collection<Item> items) {
            this.id = new OrderId(id);
            this.items = items;
        }

        BigDecimal getTotal() {
            return items.stream().map(Item::price).reduce(BigDecimal.ZERO, BigDecimal::add);
        }
    }

    record Ledger(Map<OrderId, Order> byId) {}

    static class Account {
        int balance = -1;
    }

    static final class Savings extends Account {
        int balance;
    }

    enum Grade {
        A_MINUS("A-");

        final String code;

        Grade(String code) {
            this.code = code;
        }
    }

    private static final Item TEA = new Item(1, new BigDecimal("0.10"));
    private static final Item CAKE = new Item(2, new BigDecimal("0.20"));
    private static final String EQUAL = "sig V {} sig Two { a, b: V } fact { all t: Two | t.a = t.b }";
    private static final String SORTED = "open util/ordering[V] sig V {} sig Two { a, b: V } fact { all t: Two | lt[t.a, t.b] }";
    private static final String EARLIER = "open embee/time sig Two { a, b: Instant } fact { all t: Two | t.a < t.b }";

    @Test void sealedRecordsAreSubsignatures() {
        Verdicts.assertVerdict("conforms", "abstract sig Payment {} sig Card extends Payment { last4: String } "
                + "sig Voucher extends Payment {} sig Order { payment: Payment }", new Order(1, List.of()));
    }

    @Test void itemsAreSeenInAnyCollection() {
        String spec = "sig Item { quantity: Int } sig Order { items: set Item } fact { all o: Order | #o.items = 2 }";
        for (Collection<Item> items : List.of(List.of(TEA, CAKE), ImmutableList.of(TEA, CAKE), ImmutableSet.of(TEA, CAKE))) {
            Verdicts.assertVerdict("conforms", spec, new Order(1, items));
        }
        Verdicts.assertVerdict("violation", spec, new Order(1, ImmutableSet.of(TEA)));
    }

    @Test void recordsAreEqualByValue() {
        String orders = "sig OrderId {} sig Order { id: OrderId } ";
        Verdicts.assertVerdict("violation", orders + "fact { all disj a, b: Order | a.id != b.id }",
                List.of(new Order(1, List.of()), new Order(1, List.of())));
        Verdicts.assertVerdict("conforms",
                orders + "sig Ledger { byId: OrderId -> Order } fact { all k: OrderId, o: Ledger.byId[k] | o.id = k }",
                new Ledger(Map.of(new OrderId(1), new Order(1, List.of()))));
    }

    @Test void decimalsAreExact() {
        assertPair("conforms", EQUAL, new BigDecimal("2.50"), new BigDecimal("2.5"));
        assertPair("violation", EQUAL, new BigDecimal("1.000000000000000001"), new BigDecimal("1.000000000000000002"));
        assertPair("conforms", "open embee/decimal sig Two { a, b: Decimal } fact { Two.a = 19.99 and Two.b = 0.1 }",
                new BigDecimal("19.99"), 0.1f);
    }

    @Test void aTotalIsUnknownUntilItsGetterIsAskedFor() {
        String spec = "open embee/decimal sig Order { total: Decimal } fact { all o: Order | o.total = 0.3 }";
        Order order = new Order(1, List.of(TEA, CAKE));
        Verdicts.assertVerdict("undecided", spec, order);
        Verdicts.assertVerdict("conforms", spec, "[field]\nOrder.total = { call = 'total' }", order);
    }

    @Test void timesAreInTheOrderOfTheirInstants() {
        for (String spec : List.of(SORTED, EARLIER)) {
            assertPair("violation", spec, OffsetDateTime.parse("2026-03-01T09:00Z"), OffsetDateTime.parse("2026-03-01T10:00+02:00"));
            assertPair("conforms", spec, OffsetDateTime.parse("2026-03-01T09:00Z"), OffsetDateTime.parse("2026-03-01T09:00:30Z"));
            assertPair("conforms", spec, Instant.ofEpochSecond(9), Instant.ofEpochSecond(10));
            assertPair("conforms", spec, Timestamp.valueOf("2026-01-01 00:00:00.1"), Timestamp.valueOf("2026-01-01 00:00:00.2"));
            assertPair("conforms", spec, LocalDate.of(2026, 3, 1), LocalDate.of(9999, 12, 31));
        }
    }

    @Test void everyKindOfTimeAgrees() {
        ZonedDateTime paris = ZonedDateTime.parse("2026-03-01T10:00+01:00[Europe/Paris]");
        Instant later = paris.toInstant().plusMillis(1500);
        String spec = "open embee/time sig Two { a, b: Instant } fact { elapsed[Two.a, Two.b] = 1.5 }";
        assertPair("conforms", spec, paris, Date.from(later));
        assertPair("conforms", spec, GregorianCalendar.from(paris), Timestamp.from(later));
        assertPair("conforms", "open embee/decimal sig Two { a: Decimal, b: Int } fact { Two.a = 1.5 and Two.b = 7 }",
                Duration.ofMillis(1500), new Date(7));
    }

    @Test void pathsAndMonthsAreEqualByValue() {
        assertPair("conforms", EQUAL, Path.of("a"), Path.of("a"));
        assertPair("conforms", EQUAL, YearMonth.of(2026, 1), YearMonth.of(2026, 1));
    }

    @Test void aConstantFillsAStringByItsValue() {
        Verdicts.assertVerdict("conforms", "sig Box { v: String } fact { Box.v = \"A-\" }", new Verdicts.Box(Grade.A_MINUS));
    }

    @Test void aSignatureReadsTheFieldThatASubclassHides() {
        Verdicts.assertVerdict("violation", "sig Account { balance: Int } fact { Account.balance >= 0 }", new Savings());
    }

    private static void assertPair(String verdict, String spec, Object a, Object b) {
        Verdicts.assertVerdict(verdict, spec, new Verdicts.Two(a, b));
    }
}
