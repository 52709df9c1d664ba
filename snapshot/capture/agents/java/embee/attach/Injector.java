package embee.attach;

import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InvalidTypeException;
import com.sun.jdi.InvocationException;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/** Loads the agent's jar into another JVM, on a thread that an event has stopped. The two need share no files. */
final class Injector implements AutoCloseable {
    private static final String SESSION = "embee.attach.Session";
    private static final String STRING = "Ljava/lang/String;";

    private final VirtualMachine vm;
    private final ThreadReference thread;
    private final List<ObjectReference> pinned = new ArrayList<>();

    Injector(ThreadReference thread) {
        this.thread = thread;
        vm = thread.virtualMachine();
    }

    /** The class {@link Session}, which an earlier capture may have left there. */
    ClassType loadAgent(byte[] jar) throws IOException {
        if (vm.classesByName(SESSION).isEmpty()) {
            type("[Ljava.nio.file.attribute.FileAttribute;");
            Value path = call(type("java.nio.file.Files"), "createTempDirectory(" + STRING + "[", string("embee-"));
            Value folder = call(path, "toFile(");
            Value file = call(type("java.io.File"), "<init>(Ljava/io/File;" + STRING, folder, string("agent.jar"));
            try {
                write(file, jar);
                call(type("sun.instrument.InstrumentationImpl"), "loadAgent(", call(file, "getPath("));
            } finally {
                // The JVM keeps the jar open.
                call(file, "delete(");
                call(folder, "delete(");
            }
        }
        return (ClassType) type(SESSION);
    }

    void start(ClassType session, String request, long token) throws IOException {
        call(session, "start(", string(request), vm.mirrorOf(token));
    }

    @Override
    public void close() {
        pinned.forEach(ObjectReference::enableCollection);
    }

    private void write(Value file, byte[] content) throws IOException {
        Value decoder = call(type("java.util.Base64"), "getDecoder(");
        Value bytes = call(decoder, "decode(" + STRING, string(Base64.getEncoder().encodeToString(content)));
        Value stream = call(type("java.io.FileOutputStream"), "<init>(Ljava/io/File;)", file);
        call(stream, "write([B)", bytes);
        call(stream, "close(");
    }

    private ReferenceType type(String name) throws IOException {
        ReferenceType classes = vm.classesByName("java.lang.Class").get(0);
        Value loaded = call(classes, "forName(" + STRING + "Z", string(name), vm.mirrorOf(true), null);
        return ((ClassObjectReference) loaded).reflectedType();
    }

    private Value string(String text) {
        while (true) {
            try {
                return pin(vm.mirrorOf(text));
            } catch (ObjectCollectedException tooLate) {
                continue;
            }
        }
    }

    /** Calls the method whose name and descriptor start as given, on a class or an object. */
    private Value call(Object target, String start, Value... arguments) throws IOException {
        ReferenceType type = target instanceof ObjectReference object ? object.referenceType() : (ReferenceType) target;
        Method method = type.allMethods().stream()
                .filter(candidate -> (candidate.name() + candidate.signature()).startsWith(start))
                .findFirst()
                .orElseThrow(() -> new IOException("its " + type.name() + " has no method " + start));
        List<Value> values = Arrays.asList(arguments);
        int alone = ClassType.INVOKE_SINGLE_THREADED;
        try {
            if (target instanceof ObjectReference object) {
                return pin(object.invokeMethod(thread, method, values, alone));
            }
            return pin(method.isConstructor()
                    ? ((ClassType) type).newInstance(thread, method, values, alone)
                    : ((ClassType) type).invokeMethod(thread, method, values, alone));
        } catch (InvocationException thrown) {
            throw new IOException(describe(thrown.exception()) + ", from " + method, thrown);
        } catch (InvalidTypeException | ClassNotLoadedException | IncompatibleThreadStateException cause) {
            throw new IOException(cause + ", calling " + method, cause);
        }
    }

    private Value pin(Value value) {
        if (value instanceof ObjectReference object) {
            object.disableCollection();
            pinned.add(object);
        }
        return value;
    }

    private static String describe(ObjectReference exception) {
        Value message = exception.getValue(exception.referenceType().fieldByName("detailMessage"));
        return exception.referenceType().name() + (message instanceof StringReference text ? ": " + text.value() : "");
    }
}
