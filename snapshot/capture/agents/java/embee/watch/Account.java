package embee.watch;

import embee.rewrite.Route;
import embee.walk.JsonWriter;
import embee.walk.Jvm;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/** The methods that a breakpoint stands for, and what became of each. Overloads count as one. */
public final class Account {
    final Queue<Role> roles = new ConcurrentLinkedQueue<>();
    final Map<String, String> unwatchable = new ConcurrentHashMap<>();
    final AtomicLong skipped = new AtomicLong();

    Account() {}

    /** How many hits gave no dump, because they overlapped another thread's call. */
    public long skipped() {
        return skipped.get();
    }

    /** The reason for each method, or other thing, that could not be watched. */
    public Map<String, String> unwatchable() {
        return new TreeMap<>(unwatchable);
    }

    /** Lists the public methods that a class inherits from classes which have no probes. */
    void addInherited(Class<?> type, String label, Family family) {
        try {
            for (Method method : type.getMethods()) {
                Class<?> owner = method.getDeclaringClass();
                boolean hasCode = (method.getModifiers() & (Modifier.STATIC | Modifier.ABSTRACT)) == 0;
                // These have no state that a subclass could describe.
                boolean isStateless = owner.isInterface() || List.of(Object.class, Enum.class).contains(owner);
                boolean isOutOfReach = Jvm.isJdk(owner.getModule()) || !Route.DIRECT.isOpenTo(owner.getClassLoader());
                if (hasCode && !isStateless && isOutOfReach && !family.isPlanned(owner.getName())) {
                    unwatchable.put(label + "." + method.getName(), "inherited from " + owner.getName());
                }
            }
        } catch (LinkageError missingClass) {
            return;
        }
    }

    /** Writes the members of the message {@code account}, after its first. */
    public JsonWriter write(JsonWriter out) {
        Map<String, Long> hits = new TreeMap<>();
        for (Role role : roles) {
            if (role.isWatched()) {
                hits.put(role.label, hits.getOrDefault(role.label, 0L) + role.hits.get());
            }
        }
        out.raw(",\"hit\":{");
        int count = 0;
        for (Map.Entry<String, Long> method : hits.entrySet()) {
            out.item(count++).string(method.getKey()).raw(':').number(method.getValue());
        }
        out.raw("},\"unwatchable\":{");
        count = 0;
        for (Map.Entry<String, String> method : unwatchable().entrySet()) {
            out.item(count++).string(method.getKey()).raw(':').string(method.getValue());
        }
        return out.raw("},\"skipped\":").number(skipped.get());
    }
}
