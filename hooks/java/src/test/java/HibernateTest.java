import java.util.HashSet;
import java.util.Set;
import org.hibernate.collection.PersistentSet;
import org.hibernate.proxy.AbstractLazyInitializer;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.junit.jupiter.api.Test;

/** What Hibernate has loaded is read, and what it has not is unknown. */
class HibernateTest {
    static class Customer {
        int debt;
    }

    /** Laid out as the subclass that Hibernate generates, around its real initializer. */
    @SuppressWarnings("serial")
    static final class CustomerProxy extends Customer implements HibernateProxy {
        private final LazyInitializer handler = new AbstractLazyInitializer() {
            @Override public Class<?> getPersistentClass() {
                return Customer.class;
            }
        };

        @Override public LazyInitializer getHibernateLazyInitializer() {
            return handler;
        }

        @Override public Object writeReplace() {
            return this;
        }
    }

    @Test void aCollectionIsUnknownUntilItIsLoaded() {
        String empty = "sig Box { v: set Int } fact { no Box.v }";
        Verdicts.assertVerdict("undecided", empty, new Verdicts.Box(new PersistentSet(null)));
        Verdicts.assertVerdict("conforms", empty, new Verdicts.Box(new PersistentSet(null, new HashSet<>())));
        Verdicts.assertVerdict("violation", empty, new Verdicts.Box(new PersistentSet(null, Set.of(1))));
    }

    @Test void aProxyIsUnknownUntilItIsLoadedAndThenItsEntity() {
        String spec = "sig Customer { debt: Int } sig Two { a, b: Customer } fact { Two.a = Two.b and Two.a.debt = 5 }";
        Customer customer = new Customer();
        customer.debt = 5;
        CustomerProxy proxy = new CustomerProxy();
        Verdicts.assertVerdict("undecided", spec, new Verdicts.Two(proxy, customer));
        proxy.getHibernateLazyInitializer().setImplementation(customer);
        Verdicts.assertVerdict("conforms", spec, new Verdicts.Two(proxy, customer));
    }
}
