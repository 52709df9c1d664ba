package embee.junit;

import embee.hook.Checker;
import embee.hook.Review;
import embee.hook.Watch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** Carries out {@link Conforms}, on a test and on every class around it. */
final class EmbeeExtension implements BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(Conforms.class);
    /** Rewriting a class is slow, so equal annotations share their probes for the life of the JVM. */
    private static final Map<Conforms, Watch> WATCHES = new ConcurrentHashMap<>();

    /** An annotated test or class that has started. */
    private record Scope(Conforms conforms, Watch watch, long hitsBefore) {}

    /** The specifications that a run of JUnit has used. JUnit closes this when the run ends, and fails it if that throws. */
    @SuppressWarnings("deprecation") // JUnit closes an AutoCloseable only from 5.13 on.
    private static final class Session implements ExtensionContext.Store.CloseableResource, AutoCloseable {
        final Set<Checker> checkers = new CopyOnWriteArraySet<>();

        @Override
        public void close() {
            Review.of(checkers);
        }
    }

    @Override
    public void beforeEach(ExtensionContext test) {
        for (ExtensionContext context : annotated(test)) {
            Conforms conforms = annotation(context);
            Watch watch = WATCHES.computeIfAbsent(conforms, EmbeeExtension::watch);
            context.getStore(NAMESPACE)
                    .getOrComputeIfAbsent(context.getUniqueId(), id -> new Scope(conforms, watch, watch.hits()));
            Session session = test.getRoot().getStore(NAMESPACE)
                    .getOrComputeIfAbsent(Session.class, key -> new Session(), Session.class);
            session.checkers.add(watch.checker);
            watch.startTest(test.getRequiredTestClass().getName() + "." + test.getRequiredTestMethod().getName());
        }
    }

    @Override
    public void afterEach(ExtensionContext test) {
        List<AssertionError> failures = new ArrayList<>();
        for (ExtensionContext context : annotated(test)) {
            try {
                Scope scope = scope(context);
                if (scope != null) {
                    scope.watch.endTest();
                }
            } catch (AssertionError failure) {
                failures.add(failure);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        requireHit(test);
    }

    @Override
    public void afterAll(ExtensionContext testClass) {
        requireHit(testClass);
    }

    private static void requireHit(ExtensionContext context) {
        Scope scope = scope(context);
        if (scope != null && scope.watch.hits() == scope.hitsBefore && context.getExecutionException().isEmpty()) {
            throw new AssertionError("nothing was checked: no watched method was called under " + scope.conforms);
        }
    }

    private static Scope scope(ExtensionContext context) {
        return context.getStore(NAMESPACE).get(context.getUniqueId(), Scope.class);
    }

    /** A repeated test has two contexts for one method; the inner one counts. */
    private static List<ExtensionContext> annotated(ExtensionContext test) {
        List<ExtensionContext> contexts = new ArrayList<>();
        for (ExtensionContext context = test; context != null; context = context.getParent().orElse(null)) {
            if (annotation(context) != null && (context == test || context.getTestMethod().isEmpty())) {
                contexts.add(context);
            }
        }
        return contexts;
    }

    private static Conforms annotation(ExtensionContext context) {
        return AnnotationSupport.findAnnotation(context.getElement(), Conforms.class).orElse(null);
    }

    private static Watch watch(Conforms conforms) {
        Path mapping = conforms.mapping().isEmpty() ? null : Path.of(conforms.mapping());
        Checker checker = Checker.of(Path.of(conforms.spec()), mapping, List.of(), conforms.strict());
        return new Watch(checker, List.of(conforms.watch()));
    }
}
