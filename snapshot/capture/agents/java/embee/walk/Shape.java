package embee.walk;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** How the instances of one class are dumped, worked out once. */
final class Shape {
    /** Some fields, each with the JSON text that precedes its value. */
    record Fields(Field[] all, byte[][] keys, Columns columns) {}

    /** Fields in which a collection of the JDK or of Guava remembers its views. They are no part of its state. */
    static final Set<String> VIEW_CACHES = Set.of(
            "keySet", "values", "entrySet", "navigableKeySet", "descendingMap",
            "descendingMapView", "entrySetView", "navigableKeySetView", "keySetView", "valuesView");

    final Class<?> type;
    final byte[] quotedName;
    /** Null unless the user gave one. */
    final Function<Object, ?> adapter;
    /** Null unless the instances are values. */
    final Scalars.Kind scalar;
    /** The field that holds an enum constant's value, or null. */
    final Field enumValue;
    /** Null unless the instances are objects that also read as values. */
    final Readings.Kind reading;
    /** Whether the instances are written in place, as text that may change or that may refer to other objects. */
    final boolean isUnsteady;
    /** Whether the instances are written in place, and only reflection can change them. */
    final boolean isImmutable;
    final boolean isContainer;
    /** Whether the content is read by nothing but iterating. */
    final boolean isIterated;
    /** Whether the instances may get a last look. */
    final boolean isTracked;
    /** Whether the content is bytes or characters, which redaction hides. */
    final boolean holdsBytes;
    /** Whether the instances are values, and a signature may be named after their class, which a dump must then list. */
    final boolean isNamedValue;
    /** The last walk that listed the type. */
    long walk;

    /** Null for a library class whose inside is left out. */
    Fields fields;
    /** Whether the instances are enum constants that also have objects, for their fields. */
    boolean isConstantWithObject;
    /** The fields through which a framework loads the others. */
    final List<Field> loaders = new ArrayList<>();
    /** The getters that the mapping asks to call, by the name of the field that gets the result. */
    final Map<String, Method> calls = new LinkedHashMap<>();
    final List<Field> statics = new ArrayList<>();
    /** False if reflection could not list the fields, because the class of one is missing. */
    boolean isComplete = true;

    private final Jvm jvm;
    private final boolean isLibraryCollection;
    private Collection<String> fieldNames = List.of();
    private Fields fieldsWithInternals;
    private byte[] description;

    Shape(Class<?> type, Wanted wanted, Adapters adapters, Jvm jvm, boolean isTracked) {
        this.type = type;
        this.isTracked = isTracked;
        this.jvm = jvm;
        quotedName = new JsonWriter().string(type.getTypeName()).toBytes();
        adapter = adapters.find(type);
        scalar = Scalars.kind(type);
        enumValue = scalar == Scalars.Kind.ENUM ? Scalars.enumValue(type, jvm) : null;
        reading = scalar == null ? Readings.kind(type) : null;
        isUnsteady = scalar == Scalars.Kind.HOLDER || Scalars.isChangeable(enumValue == null ? type : enumValue.getType())
                || reading != null && Readings.isChangeable(type);
        isImmutable = scalar == Scalars.Kind.HOLDER ? Scalars.isFixedHolder(type) : !isUnsteady && (scalar != null || reading != null);
        isIterated = Differ.iterates(type);
        boolean isObject = scalar == null && !type.isArray() && !type.isInterface();
        boolean isBuffer = Buffer.class.isAssignableFrom(type);
        isContainer = isObject && reading == null && (LibraryCollections.isContainer(type) || isBuffer
                || BitSet.class.isAssignableFrom(type) || JdkCollections.isAtomicArray(type));
        isLibraryCollection = isContainer && LibraryCollections.of(type) != null;
        holdsBytes = isBuffer || List.of(byte[].class, char[].class, Byte[].class, Character[].class).contains(type);
        String simpleName = Names.member(Names.dotted(Scalars.namedClass(type).getName()));
        isNamedValue = isInline() && !type.getPackageName().equals("java.lang") && wanted.mayMention(simpleName);
        try {
            if (scalar == Scalars.Kind.ENUM && !Jvm.isJdk(type.getModule())) {
                readConstants(wanted);
            } else if (isObject && hasFields()) {
                Map<String, Field> found = findFields(wanted.hasInternals(type));
                fieldNames = found.keySet();
                findCalls(wanted);
                boolean isLibrary = Jvm.isJdk(type.getModule()) || isLibraryCollection;
                fields = found.isEmpty() && calls.isEmpty() && isLibrary ? null : withKeys(found);
            }
            for (Field field : wanted.hasStatics() ? type.getDeclaredFields() : new Field[0]) {
                if (Modifier.isStatic(field.getModifiers()) && wanted.isStatic(field) && !statics.contains(field)) {
                    statics.add(field);
                }
            }
        } catch (LinkageError missingClass) {
            isComplete = false;
        }
    }

    private boolean isInline() {
        return scalar != null && scalar != Scalars.Kind.HOLDER;
    }

    /** A signature that is named after the enum has all its constants, whether or not a field holds them. */
    private void readConstants(Wanted wanted) {
        Map<String, Field> found = findFields(false);
        findCalls(wanted);
        isConstantWithObject = Constants.haveObjects(type, found.keySet(), !calls.isEmpty(), wanted);
        if (isConstantWithObject) {
            fieldNames = found.keySet();
            fields = withKeys(found);
            for (Field field : isNamedValue ? type.getDeclaredFields() : new Field[0]) {
                if (Constants.holdsAll(field)) {
                    statics.add(field);
                }
            }
        }
    }

    /** For a collection that cannot be read. Its items are still reachable, so facts about all objects must see them. */
    Fields fieldsWithInternals() {
        if (fieldsWithInternals == null && isComplete && hasFields()) {
            boolean isCollection = Collection.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type);
            fieldsWithInternals = isCollection || isLibraryCollection ? withKeys(findFields(true)) : fields;
        }
        return fieldsWithInternals;
    }

    /** The members of this type's entry in {@code types}, but for its statics. */
    byte[] description() {
        if (description == null) {
            List<String> supers = new ArrayList<>();
            for (Class<?> supertype : Supertypes.of(type)) {
                supers.add(supertype.getName());
            }
            supers.remove(type.getName());
            JsonWriter out = new JsonWriter().raw("\"supers\":").strings(supers);
            if (isInline()) {
                out.raw(",\"inline\":true");
            } else if (fields != null && ValueTypes.isValueType(type, isContainer)) {
                out.raw(",\"equality\":\"value\"");
            }
            Set<String> computed = fields == null || isLibraryCollection ? Set.of() : Getters.computed(type, fieldNames);
            if (Proxy.class.isAssignableFrom(type)) {
                out.raw(",\"computed\":true");
            } else if (!computed.isEmpty()) {
                out.raw(",\"computed\":").strings(computed);
            }
            description = out.toBytes();
        }
        return description;
    }

    private boolean hasFields() {
        return !type.isHidden() && !ClassLoader.class.isAssignableFrom(type);
    }

    /** A field that a subclass hides is {@code Base.name}, with the base's package if that is taken too. */
    private Map<String, Field> findFields(boolean showsInternals) {
        Map<String, Field> found = new LinkedHashMap<>();
        loaders.clear();
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())) {
                    continue;
                } else if (Proxies.isLoader(field)) {
                    loaders.add(jvm.accessible(field));
                } else if (isShown(field, showsInternals)) {
                    String name = field.getName();
                    String key = found.containsKey(name) ? Names.member(Names.dotted(owner.getName())) + "." + name : name;
                    found.put(found.containsKey(key) ? owner.getName() + "." + name : key, jvm.accessible(field));
                }
            }
        }
        return found;
    }

    private void findCalls(Wanted wanted) {
        for (String name : wanted.calls(type)) {
            Method getter = Getters.find(type, name, jvm);
            if (getter != null) {
                calls.put(name + "()", getter);
            }
        }
    }

    private static Fields withKeys(Map<String, Field> byKey) {
        List<byte[]> keys = new ArrayList<>();
        for (String key : byKey.keySet()) {
            keys.add(new JsonWriter().item(keys.size()).string(key).raw(':').toBytes());
        }
        Field[] all = byKey.values().toArray(new Field[0]);
        return new Fields(all, keys.toArray(new byte[0][]), new Columns(all));
    }

    /** Of a library's fields, only those that hold the program's data are shown unasked. */
    private boolean isShown(Field field, boolean showsInternals) {
        Class<?> owner = field.getDeclaringClass();
        String name = field.getName();
        if (isLibraryCollection && LibraryCollections.isInternal(owner)) {
            return showsInternals && !(VIEW_CACHES.contains(name) && Collection.class.isAssignableFrom(field.getType()));
        } else if (!Jvm.isJdk(owner.getModule())) {
            return !Proxies.isWoven(field);
        } else if (owner == Reference.class || owner == Throwable.class) {
            return name.equals("referent") || name.equals("detailMessage");
        } else if (showsInternals) {
            return !(Map.class.isAssignableFrom(owner) && VIEW_CACHES.contains(name));
        } else if (Map.Entry.class.isAssignableFrom(owner)) {
            return name.equals("key") || name.equals("value") || name.equals("val");
        }
        return owner.getPackageName().equals("java.util.concurrent.atomic");
    }
}
