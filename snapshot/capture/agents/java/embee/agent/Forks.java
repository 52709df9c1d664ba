package embee.agent;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import embee.rewrite.Probe;
import embee.rewrite.Route;
import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.Map;

/**
 * Hands the agent on to the processes that the program starts. The environment could do that from the outset, but
 * then the JVM would announce it on the program's standard error.
 */
final class Forks implements ClassFileTransformer, Probe.Site {
    private static final String OPTIONS = "JAVA_TOOL_OPTIONS";

    private final String folder = System.getenv(Connection.VARIABLE);
    private final String option = "\"-javaagent:" + folder + "/agent.jar\"";

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (!"java/lang/ProcessBuilder".equals(name)) {
            return null;
        }
        ClassFile type = new ClassFile(bytes);
        for (Method method : type.methods) {
            if (method.name.equals("start") && !method.isStatic()) {
                method.probeCalls(Probe.register(this));
            }
        }
        return type.rewrite(Route.DIRECT);
    }

    @Override
    public Probe.Call enter(Object builder, Object[] arguments) {
        Map<String, String> environment = ((ProcessBuilder) builder).environment();
        String present = environment.getOrDefault(OPTIONS, "");
        if (!present.contains(option)) {
            environment.put(OPTIONS, (option + " " + present).trim());
        }
        environment.putIfAbsent(Connection.VARIABLE, folder);
        return null;
    }
}
