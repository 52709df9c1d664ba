package embee.walk;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** The privileges that a walk needs. An agent, a test hook and a debugger each come by them differently. */
public abstract class Jvm {
    /** The last of the JVM's own shutdown slots. */
    private static final int LAST_SHUTDOWN_SLOT = 9;

    private record StaticField(Method get, Object unsafe, Object base, Object offset) {}

    private final Map<Class<?>, Map<String, Field>> fieldsByName = new HashMap<>();
    private final Map<Field, StaticField> staticFields = new HashMap<>();
    private byte[] scanTemplate;

    protected Jvm() {}

    /** Opens a class's package to this module. */
    protected abstract void open(Class<?> type);

    public abstract Class<?>[] loadedClasses();

    /** The class file of one of the agent's own classes. */
    protected abstract byte[] classFile(Class<?> type) throws IOException;

    /** Whether the JDK's packages can be opened with no more ado. What would only save time is done only then. */
    protected abstract boolean hasAgent();

    protected static void open(Instrumentation instrumentation, Class<?> type) {
        Map<String, Set<Module>> opens = Map.of(type.getPackageName(), Set.of(Jvm.class.getModule()));
        instrumentation.redefineModule(type.getModule(), Set.of(), Map.of(), opens, Set.of(), Map.of());
    }

    public static boolean isJdk(Module module) {
        return module.isNamed() && module.getLayer() == ModuleLayer.boot()
                && (module.getName().startsWith("java.") || module.getName().startsWith("jdk."));
    }

    public final Class<?> opened(Class<?> type) {
        if (!type.getModule().isOpen(type.getPackageName(), Jvm.class.getModule())) {
            open(type);
        }
        return type;
    }

    /** Has the JVM run a task after all the program's shutdown hooks have ended. False if it cannot. */
    public final boolean runLast(Runnable task) {
        try {
            Class<?> shutdown = opened(Class.forName("java.lang.Shutdown"));
            Method add = shutdown.getDeclaredMethod("add", int.class, boolean.class, Runnable.class);
            add.setAccessible(true);
            add.invoke(null, LAST_SHUTDOWN_SLOT, true, task);
            return true;
        } catch (ReflectiveOperationException slotIsUnavailable) {
            return false;
        }
    }

    /** Defines a class where the JDK's own classes can see it. Adding a jar there would turn off class sharing. */
    public final Class<?> defineInBootLoader(String name, byte[] file) throws ReflectiveOperationException {
        Object unsafe = unsafe();
        Method define = unsafe.getClass().getMethod(
                "defineClass", String.class, byte[].class, int.class, int.class, ClassLoader.class, ProtectionDomain.class);
        return (Class<?>) define.invoke(unsafe, name, file, 0, file.length, null, null);
    }

    final byte[] scanTemplate() throws IOException {
        scanTemplate = scanTemplate == null ? classFile(CompiledScan.class) : scanTemplate;
        return scanTemplate;
    }

    final Field accessible(Field field) {
        opened(field.getDeclaringClass());
        field.setAccessible(true);
        return field;
    }

    /** The value of the nearest instance field of this name that a JDK class declares. */
    final Object read(Object owner, String name) throws ReflectiveOperationException {
        for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
            if (isJdk(type.getModule()) && declares(type, name)) {
                return read(type, owner, name);
            }
        }
        throw new NoSuchFieldException(name);
    }

    /** The value of a field that {@code type} itself declares. */
    final Object read(Class<?> type, Object owner, String name) throws ReflectiveOperationException {
        if (!declares(type, name)) {
            throw new NoSuchFieldException(name);
        }
        return accessible(fieldsByName.get(type).get(name)).get(owner);
    }

    final boolean declares(Class<?> type, String fieldName) {
        if (!fieldsByName.containsKey(type)) {
            Map<String, Field> fields = new HashMap<>();
            for (Field field : type.getDeclaredFields()) {
                fields.put(field.getName(), field);
            }
            fieldsByName.put(type, fields);
        }
        return fieldsByName.get(type).containsKey(fieldName);
    }

    /** Reflection would run the class's initialiser first, which is the program's code. */
    final Object readStatic(Field field) {
        try {
            StaticField place = staticFields.get(field);
            if (place == null) {
                place = locate(field);
                staticFields.put(field, place);
            }
            return place.get.invoke(place.unsafe, place.base, place.offset);
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }

    /** Numbers that are mostly in the order in which the first objects of an array lie in memory, until the collector runs. */
    final int[] addresses(Object[] objects, int count) throws ReflectiveOperationException {
        Object unsafe = unsafe();
        Class<?> type = unsafe.getClass();
        long base = ((Number) type.getMethod("arrayBaseOffset", Class.class).invoke(unsafe, Object[].class)).longValue();
        int scale = (Integer) type.getMethod("arrayIndexScale", Class.class).invoke(unsafe, Object[].class);
        Method getter = type.getMethod(scale == Long.BYTES ? "getLong" : "getInt", Object.class, long.class);
        int[] addresses = new int[count];
        for (int i = 0; i < count; i++) {
            long bits = ((Number) getter.invoke(unsafe, objects, base + (long) i * scale)).longValue();
            addresses[i] = (int) (scale == Long.BYTES ? bits >>> 3 : bits);
        }
        return addresses;
    }

    private Object unsafe() throws ReflectiveOperationException {
        return opened(Class.forName("jdk.internal.misc.Unsafe")).getMethod("getUnsafe").invoke(null);
    }

    private StaticField locate(Field field) throws ReflectiveOperationException {
        Object unsafe = unsafe();
        Class<?> type = unsafe.getClass();
        Object base = type.getMethod("staticFieldBase", Field.class).invoke(unsafe, field);
        Object offset = type.getMethod("staticFieldOffset", Field.class).invoke(unsafe, field);
        String kind = field.getType().isPrimitive() ? field.getType().getName() : "reference";
        String getter = "get" + Character.toUpperCase(kind.charAt(0)) + kind.substring(1);
        return new StaticField(type.getMethod(getter, Object.class, long.class), unsafe, base, offset);
    }
}
