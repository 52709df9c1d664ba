package embee.watch;

import embee.rewrite.ClassFile;
import embee.rewrite.Probe;
import embee.rewrite.Route;
import embee.walk.Jvm;
import embee.walk.Names;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Puts probes into the classes that breakpoints concern, as they load. Other classes are left as they are. */
final class Transformer implements ClassFileTransformer {
    /** A probe runs these before it can know that it is within another. */
    private static final Set<String> UNWATCHABLE = Set.of(
            "Object", "Thread", "ThreadLocal", "Integer", "Long", "Short", "Byte", "Character", "Boolean", "Float",
            "Double", "Number", "ref.Reference", "ref.WeakReference");

    private final Watcher watcher;
    private final List<Breakpoint> breakpoints;
    private final Hierarchy hierarchy = new Hierarchy();

    Transformer(Watcher watcher, List<Breakpoint> breakpoints) {
        this.watcher = watcher;
        this.breakpoints = breakpoints;
    }

    @Override
    public byte[] transform(Module module, ClassLoader loader, String internalName, Class<?> old, ProtectionDomain domain,
            byte[] bytes) {
        if (internalName == null || internalName.startsWith("embee/")) {
            return null;
        }
        String name = internalName.replace('/', '.');
        boolean wasIgnored = Probe.ignoreThread(true);
        try {
            boolean isJdk = Jvm.isJdk(module);
            if (!isJdk) {
                admit(name, bytes, loader, old);
            }
            List<Breakpoint> concerned = concerned(name, isJdk);
            return concerned.isEmpty() ? null : rewrite(new ClassFile(bytes), loader, isJdk, concerned);
        } catch (RuntimeException | Error cause) {
            // The JVM would drop this silently, and load the class unwatched.
            watcher.listener.fail("cannot watch " + name + ": " + (cause.getMessage() == null ? cause : cause.getMessage()));
            return null;
        } finally {
            Probe.ignoreThread(wasIgnored);
        }
    }

    private void admit(String name, byte[] bytes, ClassLoader loader, Class<?> loaded) {
        Hierarchy.Above above = null;
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.family != null && loaded != null) {
                breakpoint.family.admit(loaded);
            } else if (breakpoint.family != null) {
                above = above == null ? hierarchy.of(name, bytes, loader) : above;
                breakpoint.family.admit(name, above);
            }
        }
    }

    /** The breakpoints that may need probes in a class. */
    List<Breakpoint> concerned(String className, boolean isJdk) {
        List<Breakpoint> concerned = new ArrayList<>();
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.mayBeIn(className, isJdk) || breakpoint.family != null && breakpoint.family.has(className)) {
                concerned.add(breakpoint);
            }
        }
        return concerned;
    }

    private byte[] rewrite(ClassFile type, ClassLoader loader, boolean isJdk, List<Breakpoint> concerned) {
        if (type.name.startsWith("java.lang.") && UNWATCHABLE.contains(Names.outermost(type.name).substring(10))) {
            throw new IllegalArgumentException("the agent itself depends on it");
        }
        boolean isNeeded = false;
        for (Breakpoint breakpoint : concerned) {
            isNeeded |= breakpoint.mayBeIn(type.name, isJdk) || !isJdk && breakpoint.family.isDescendant(type.name);
        }
        Route route = isJdk ? watcher.jdkRoute : Route.DIRECT;
        boolean isOpen = route.isOpenTo(loader);
        // A supertype from such a loader goes into the account.
        if (!isNeeded && !isOpen) {
            return null;
        }
        byte[] rewritten = new ClassPlan(watcher, type, isJdk, route).rewrite(concerned);
        if (rewritten != null && !isOpen) {
            throw new IllegalArgumentException("its class loader cannot see embee's classes");
        }
        return rewritten;
    }
}
