package embee.walk;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** What a dump holds beyond the default, and how large it may grow. */
public final class Wanted {
    final List<String> roots;
    final long maxObjects;
    private final List<String> internals = new ArrayList<>();
    private final List<String> statics;

    /** Reads the keys of a capture request, all of which are optional. */
    public Wanted(Json request) {
        roots = request.get("roots").strings();
        maxObjects = request.get("max_objects").number(Long.MAX_VALUE);
        statics = request.get("statics").strings();
        for (String name : request.get("internals").strings()) {
            internals.add(name);
            // A nested class is reached only through the fields of the class around it.
            internals.add(Names.owner(Names.dotted(name)));
        }
        for (Json breakpoint : request.get("breakpoints").items()) {
            String name = breakpoint.get("name").string();
            if (name != null && name.startsWith("java.")) {
                internals.add(breakpoint.get("kind").string().equals("class") ? name : Names.owner(name));
            }
        }
    }

    /** Whether the fields that a class has from the JDK are wanted. */
    boolean hasInternals(Class<?> type) {
        for (Class<?> owner = type; owner != null && owner != Object.class; owner = owner.getSuperclass()) {
            String name = owner.getName();
            for (String typed : Jvm.isJdk(owner.getModule()) ? internals : List.<String>of()) {
                if (Names.matches(typed, name) || Names.matches(typed, Names.outermost(name))) {
                    return true;
                }
            }
        }
        return false;
    }

    /** The classes that the wanted statics name. */
    Set<String> staticOwners() {
        Set<String> owners = new TreeSet<>();
        for (String name : statics) {
            owners.add(Names.owner(name));
        }
        owners.remove("");
        return owners;
    }

    boolean hasStatics() {
        return !statics.isEmpty();
    }

    boolean isStatic(Field field) {
        Class<?> owner = field.getDeclaringClass();
        String fullName = owner.getName() + "." + field.getName();
        for (String typed : statics) {
            boolean isBare = typed.equals(field.getName());
            if (isBare ? !Jvm.isJdk(owner.getModule()) : Names.matches(typed, fullName)) {
                return true;
            }
        }
        return false;
    }
}
