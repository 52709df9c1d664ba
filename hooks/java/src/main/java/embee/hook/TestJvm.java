package embee.hook;

import embee.walk.Jvm;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** The JVM that runs the tests. It gets an agent only when a check first needs one; most never do. */
final class TestJvm extends Jvm {
    private static final String AGENT = HookAgent.class.getName();

    private static volatile Instrumentation instrumentation;

    @Override
    protected void open(Class<?> type) {
        open(instrumentation(), type);
    }

    @Override
    public Class<?>[] loadedClasses() {
        return instrumentation().getAllLoadedClasses();
    }

    @Override
    protected byte[] classFile(Class<?> type) throws IOException {
        try (InputStream file = type.getResourceAsStream(type.getSimpleName() + ".class")) {
            return file.readAllBytes();
        }
    }

    @Override
    protected boolean hasAgent() {
        return instrumentation != null;
    }

    static synchronized Instrumentation instrumentation() {
        try {
            instrumentation = instrumentation == null ? HookAgent.instrumentation() : instrumentation;
            if (instrumentation == null) {
                attach();
                // Agents are loaded by the system's loader, which need not be the tests'.
                Class<?> agent = ClassLoader.getSystemClassLoader().loadClass(AGENT);
                instrumentation = (Instrumentation) agent.getMethod("instrumentation").invoke(null);
            }
            return instrumentation;
        } catch (IOException | ReflectiveOperationException cause) {
            throw new AssertionError("cannot load embee's agent: start the JVM with -javaagent and embee's jar", cause);
        }
    }

    private static void attach() throws IOException {
        Path jar = Files.createTempFile("embee-", ".jar");
        jar.toFile().deleteOnExit();
        writeAgent(jar);
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String id = Long.toString(ProcessHandle.current().pid());
        Process helper = new ProcessBuilder(java, "-cp", jar.toString(), AGENT, id, jar.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(helper.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (helper.onExit().join().exitValue() != 0) {
            throw new IOException(output);
        }
    }

    private static void writeAgent(Path jar) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().putValue("Agent-Class", AGENT);
        manifest.getMainAttributes().putValue("Can-Retransform-Classes", "true");
        String entry = AGENT.replace('.', '/') + ".class";
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                InputStream agent = HookAgent.class.getResourceAsStream("/" + entry)) {
            out.putNextEntry(new JarEntry(entry));
            agent.transferTo(out);
        }
    }
}
