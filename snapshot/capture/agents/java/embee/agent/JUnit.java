package embee.agent;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import embee.rewrite.Probe;
import embee.rewrite.Route;
import embee.walk.Jvm;
import embee.watch.Tests;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;

/** Learns from JUnit 4 and 5 which test is running, so that a hit need not search its stack for one. */
final class JUnit implements ClassFileTransformer {
    private static final String JUPITER = "org/junit/jupiter/engine/descriptor/TestMethodTestDescriptor";
    private static final String VINTAGE = "org/junit/runner/notification/RunNotifier";

    private final Jvm jvm;

    JUnit(Jvm jvm) {
        this.jvm = jvm;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (!JUPITER.equals(name) && !VINTAGE.equals(name) || !Route.DIRECT.isOpenTo(loader)) {
            return null;
        }
        ClassFile type = new ClassFile(bytes);
        for (Method method : type.methods) {
            // JUnit 5 makes the test's object in `prepare`.
            if (!method.isSynthetic() && (method.name.equals("prepare") || method.name.equals("execute"))) {
                method.probeCalls(Probe.register(new Descriptor()));
            } else if (method.name.equals("fireTestStarted") || method.name.equals("fireTestFinished")) {
                method.probeCalls(Probe.register(new Notifier(method.name.equals("fireTestStarted"))));
            }
        }
        return type.rewrite(Route.DIRECT);
    }

    /** A method of JUnit 5 that runs within one test. */
    private final class Descriptor implements Probe.Site {
        @Override
        public Probe.Call enter(Object descriptor, Object[] arguments) {
            if (get(descriptor, "getTestClass") instanceof Class<?> type
                    && get(descriptor, "getTestMethod") instanceof java.lang.reflect.Method method) {
                return new Restoring(Tests.set(type.getName() + "." + method.getName()));
            }
            return null;
        }
    }

    private record Restoring(String earlier) implements Probe.Call {
        @Override
        public void leave(Object outcome, boolean threw) {
            Tests.set(earlier);
        }
    }

    /** A method by which any runner of JUnit 4 says that a test starts or ends. */
    private final class Notifier implements Probe.Site {
        private final boolean isStart;

        Notifier(boolean isStart) {
            this.isStart = isStart;
        }

        @Override
        public Probe.Call enter(Object notifier, Object[] arguments) {
            Object method = isStart ? get(arguments[0], "getMethodName") : null;
            Tests.set(method == null ? null : get(arguments[0], "getClassName") + "." + method);
            return null;
        }
    }

    /** Null if this version of JUnit has no such getter. The dumps then name no test. */
    private Object get(Object object, String getter) {
        try {
            java.lang.reflect.Method method = object.getClass().getMethod(getter);
            jvm.opened(method.getDeclaringClass());
            method.setAccessible(true);
            return method.invoke(object);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }
}
