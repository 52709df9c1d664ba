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
    final boolean redacts;
    private final List<String> internals = new ArrayList<>();
    /** The classes that breakpoints name. */
    private final List<String> watched = new ArrayList<>();
    private final List<String> statics;
    private final Set<String> staticOwners = new TreeSet<>();
    private final List<Json> calls;
    /** The names in the specification and the mapping, in their loose form. Empty if there is no specification. */
    private final Set<String> mentioned = new TreeSet<>();

    /** Reads the keys of a capture request, all of which are optional. */
    public Wanted(Json request) {
        roots = request.get("roots").strings();
        maxObjects = request.get("max_objects").number(Long.MAX_VALUE);
        redacts = request.get("redact").isTrue();
        statics = request.get("statics").strings();
        for (String name : statics) {
            staticOwners.add(Names.owner(name));
        }
        staticOwners.remove("");
        calls = request.get("calls").items();
        for (String name : request.get("names").strings()) {
            mentioned.add(Getters.loosely(name));
        }
        for (String name : request.get("internals").strings()) {
            internals.add(name);
            // A nested class is reached only through the fields of the class around it.
            internals.add(Names.owner(Names.dotted(name)));
        }
        for (Json breakpoint : request.get("breakpoints").items()) {
            String name = breakpoint.get("name").string();
            if (name != null) {
                String className = breakpoint.get("kind").string().equals("class") ? name : Names.owner(name);
                (name.startsWith("java.") ? internals : watched).add(className);
            }
        }
    }

    /** Whether the fields that a class has from the JDK, or from a library of collections, are wanted. */
    boolean hasInternals(Class<?> type) {
        for (Class<?> owner = type; owner != null && owner != Object.class; owner = owner.getSuperclass()) {
            boolean isLibrary = LibraryCollections.isInternal(owner);
            if ((isLibrary || Jvm.isJdk(owner.getModule())) && names(internals, owner) || isLibrary && names(watched, owner)) {
                return true;
            }
        }
        return false;
    }

    private static boolean names(List<String> typedNames, Class<?> type) {
        for (String typed : typedNames) {
            if (Names.matches(typed, type.getName()) || Names.matches(typed, Names.outermost(type.getName()))) {
                return true;
            }
        }
        return false;
    }

    /** Whether the specification that the dumps are checked against may have this name. */
    boolean mayMention(String name) {
        return mentioned.isEmpty() || mentioned.contains(Getters.loosely(name));
    }

    boolean hasCalls() {
        return !calls.isEmpty();
    }

    /** The names of the getters to call on the instances of a class, if it has them. */
    List<String> calls(Class<?> type) {
        List<String> names = new ArrayList<>();
        for (Json call : calls) {
            String typed = call.get("owner").string();
            for (Class<?> owner : Supertypes.of(type)) {
                // The JDK's objects are asked only if they are named: a `peek` or `next` of theirs may be unwelcome.
                if (typed == null ? !Jvm.isJdk(owner.getModule()) : Names.matches(typed, owner.getName())) {
                    names.add(call.get("name").string());
                    break;
                }
            }
        }
        return names;
    }

    /** The classes that the wanted statics name. */
    Set<String> staticOwners() {
        return staticOwners;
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
