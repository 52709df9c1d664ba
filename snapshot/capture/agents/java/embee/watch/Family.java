package embee.watch;

import embee.walk.Jvm;
import embee.walk.Proxies;
import embee.walk.Supertypes;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * The classes whose code can run on an instance of the class that a breakpoint names: that class, its subclasses, and all
 * the supertypes of these. For {@code Account.*}, they are {@code Account}, {@code Savings extends Account}, and an
 * interface {@code Audited} with default methods that {@code Savings} implements. A call counts if its receiver is an
 * {@code Account}.
 */
final class Family implements Predicate<Class<?>> {
    /** Whether the breakpoint names a class of the JDK. */
    final boolean isJdk;
    /** Whether the named class declares a public method of its own. */
    volatile boolean hasPublicOperations;
    /** If it does not, the names of the methods that count as public. */
    final Set<String> otherOperations = ConcurrentHashMap.newKeySet();
    /** Whether one of the program's classes here has a finalizer, which may take an instance apart. */
    volatile boolean hasFinalizer;

    private final Breakpoint breakpoint;
    private final Set<String> members = ConcurrentHashMap.newKeySet();
    private final Set<String> descendants = ConcurrentHashMap.newKeySet();
    /** The members that the transformer has seen since they joined. */
    private final Set<String> planned = ConcurrentHashMap.newKeySet();
    /** The members that it has not, and which may be loaded already. */
    private final Set<String> waiting = ConcurrentHashMap.newKeySet();
    private final ClassValue<Boolean> covered = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return admit(type) && !Proxies.isProxy(type) && !Proxy.class.isAssignableFrom(type);
        }
    };
    /** Spares most calls the look-up. Threads may race to set it, since any value that it has had is right. */
    private Class<?> lastCovered;

    Family(Breakpoint breakpoint) {
        this.breakpoint = breakpoint;
        isJdk = breakpoint.jdkClasses().length > 0;
    }

    /** Whether an object is an instance of the named class, and not a proxy that only passes calls on to one. */
    boolean covers(Object receiver) {
        Class<?> type = receiver.getClass();
        if (type == lastCovered) {
            return true;
        }
        boolean covers = (isJdk || !Jvm.isJdk(type.getModule())) && covered.get(type);
        if (covers) {
            lastCovered = type;
        }
        return covers;
    }

    /** Adds a class that is being loaded, with its supertypes, if it is or extends the named class. */
    void admit(String name, Hierarchy.Above above) {
        boolean descends = breakpoint.mayBeIn(name, false);
        for (String supertype : above.names()) {
            descends |= breakpoint.mayBeIn(supertype, false);
        }
        for (Class<?> supertype : above.jdk()) {
            descends |= breakpoint.mayBeIn(supertype.getName(), true);
        }
        if (descends) {
            descendants.add(name);
            add(name);
            for (String supertype : above.names()) {
                add(supertype);
            }
            for (Class<?> supertype : above.jdk()) {
                add(supertype);
            }
        }
    }

    /** The same for a class that is loaded. Returns whether it was added. */
    boolean admit(Class<?> type) {
        boolean descends = test(type);
        for (Class<?> supertype : descends ? Supertypes.of(type) : Set.<Class<?>>of()) {
            if (test(supertype)) {
                descendants.add(supertype.getName());
            }
            add(supertype);
        }
        return descends;
    }

    /** Whether a class is or extends the named class. */
    @Override
    public boolean test(Class<?> type) {
        for (Class<?> supertype : Supertypes.of(type)) {
            if (breakpoint.mayBeIn(supertype.getName(), Jvm.isJdk(supertype.getModule()))) {
                return true;
            }
        }
        return false;
    }

    /**
     * Of the JDK's classes, only collections are probed for the sake of a subclass. Every user of the class in the whole JVM
     * passes the probes, which the likes of {@code Thread} and {@code Throwable} cannot afford.
     */
    private void add(Class<?> type) {
        boolean isCollection = Collection.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type);
        if (!type.isHidden() && (!Jvm.isJdk(type.getModule()) || isCollection && type.getName().startsWith("java.util."))) {
            add(type.getName());
        }
    }

    private void add(String name) {
        if (members.add(name) && !planned.contains(name)) {
            waiting.add(name);
        }
    }

    boolean has(String className) {
        return members.contains(className);
    }

    boolean isDescendant(String className) {
        return descendants.contains(className);
    }

    void markPlanned(String className) {
        planned.add(className);
        waiting.remove(className);
    }

    boolean isPlanned(String className) {
        return planned.contains(className);
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Moves the names of the members that are waiting for their probes. One that is not loaded gets them when it is. */
    void takeWaiting(Set<String> into) {
        for (String name : waiting) {
            waiting.remove(name);
            into.add(name);
        }
    }
}
