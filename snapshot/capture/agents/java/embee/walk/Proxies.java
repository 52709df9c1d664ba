package embee.walk;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;

/**
 * Recognises the objects whose data a framework supplies on demand. Their fields are null or zero until then, so reading
 * them as they are would show an order with no customer.
 */
public final class Proxies {
    private static final Set<String> MARKERS = Set.of(
            "org.hibernate.proxy.HibernateProxy", "org.springframework.aop.SpringProxy",
            "org.jboss.weld.proxy.WeldClientProxy", "io.quarkus.arc.ClientProxy",
            "org.apache.ibatis.executor.loader.WriteReplaceInterface");
    private static final Set<String> HIBERNATE_INITIALIZER = Set.of("org.hibernate.proxy.AbstractLazyInitializer");
    /** The fields that Hibernate, EclipseLink, Ebean, OpenJPA and DataNucleus weave into an entity's class. */
    private static final List<String> WOVEN_PREFIXES =
            List.of("$$_hibernate_", "_persistence_", "_ebean_", "pcStateManager", "dnStateManager");
    /** Those of them that load other fields on demand. */
    private static final Set<String> LOADERS = Set.of(
            "$$_hibernate_attributeInterceptor", "_persistence_fetchGroup", "_ebean_intercept", "pcStateManager",
            "dnStateManager");

    private Proxies() {}

    /** Whether the instances only stand for other objects, and hold no data of their own. */
    public static boolean isProxy(Class<?> type) {
        return Supertypes.named(type, MARKERS) != null;
    }

    /** The entity that a proxy has loaded, or {@link Content#UNKNOWN}. */
    static Object target(Object proxy, Jvm jvm) throws ReflectiveOperationException {
        for (Field field : proxy.getClass().getDeclaredFields()) {
            Object handler = Modifier.isStatic(field.getModifiers()) ? null : jvm.accessible(field).get(proxy);
            Class<?> initializer = handler == null ? null : Supertypes.named(handler.getClass(), HIBERNATE_INITIALIZER);
            Object target = initializer == null ? null : jvm.read(initializer, handler, "target");
            if (target != null) {
                return target;
            }
        }
        return Content.UNKNOWN;
    }

    /** Whether a framework added the field for its own use. */
    static boolean isWoven(Field field) {
        for (String prefix : WOVEN_PREFIXES) {
            if (field.getName().startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }

    /** Whether an object in which this field is set may have other fields that are not loaded. */
    static boolean isLoader(Field field) {
        return LOADERS.contains(field.getName()) || isWoven(field) && field.getName().endsWith("_vh");
    }

    /** Whether a field holds what it would hold if nothing had been loaded into it. */
    static boolean isDefault(Field field, Object value) {
        return value == null || field.getType().isPrimitive() && (Boolean.FALSE.equals(value)
                || Character.valueOf('\0').equals(value) || value instanceof Number number && number.doubleValue() == 0);
    }
}
