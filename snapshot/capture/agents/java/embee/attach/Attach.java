package embee.attach;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.Bootstrap;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassType;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InvalidTypeException;
import com.sun.jdi.LongValue;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.connect.IllegalConnectorArgumentsException;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.MethodEntryEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.MethodEntryRequest;
import embee.agent.Connection;
import embee.agent.Launcher;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A debugger that puts the ordinary agent into a running JVM, and relays its lines to the launcher. Walking objects
 * through the debugging protocol would be a hundred times slower, and would give exits another meaning.
 */
public final class Attach {
    private static final int OLDEST_VERSION = 17;
    private static final String PATIENCE_MILLIS = "10000";

    private final Connection connection;
    private final String address;
    private final long token = ThreadLocalRandom.current().nextLong();
    private VirtualMachine vm;
    private boolean isInjecting;
    private boolean isWithinLine;

    private Attach(Connection connection, String address) {
        this.connection = connection;
        this.address = address;
    }

    /** Takes the host and the port. */
    public static void main(String[] args) throws IOException {
        Attach attach = new Attach(Connection.open(), args[0] + ":" + args[1]);
        try {
            attach.connect(args[0], args[1]);
            attach.relay();
        } catch (VMDisconnectedException ended) {
            if (!attach.isInjecting) {
                attach.fail("it ended before it ran any of the program's methods");
            }
        } catch (Exception | LinkageError cause) {
            attach.fail(cause);
        }
    }

    private void connect(String host, String port) throws IOException, IllegalConnectorArgumentsException {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(candidate -> candidate.name().equals("com.sun.jdi.SocketAttach"))
                .findFirst()
                .orElseThrow();
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        arguments.get("hostname").setValue(host);
        arguments.get("port").setValue(port);
        arguments.get("timeout").setValue(PATIENCE_MILLIS);
        vm = connector.attach(arguments);
        if (Integer.parseInt(vm.version().split("\\D", 2)[0]) < OLDEST_VERSION) {
            throw new IOException("it runs Java " + vm.version() + ", and capture needs 17 or later");
        }
    }

    private void relay() throws IOException, InterruptedException {
        List<MethodEntryRequest> anyCall = stopAtAnyCall();
        while (true) {
            EventSet events = vm.eventQueue().remove();
            if (events.iterator().next() instanceof MethodEntryEvent entry && !isInjecting) {
                isInjecting = true;
                anyCall.forEach(EventRequest::disable);
                // The agent speaks while it starts, so this thread must stay free to listen.
                new Thread(() -> inject(entry.thread(), events)).start();
            } else if (events.iterator().next() instanceof BreakpointEvent delivery && !take(delivery)) {
                vm.dispose();
                return;
            } else {
                events.resume();
            }
        }
    }

    /** A debugger can run code only on a thread that an event has stopped, and within the JDK that could deadlock. */
    private List<MethodEntryRequest> stopAtAnyCall() {
        MethodEntryRequest inProgram = vm.eventRequestManager().createMethodEntryRequest();
        List.of("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "embee.*")
                .forEach(inProgram::addClassExclusionFilter);
        // A JVM that waited for its debugger stops here, before its main class is loaded.
        MethodEntryRequest atLaunch = vm.eventRequestManager().createMethodEntryRequest();
        atLaunch.addClassFilter("sun.launcher.LauncherHelper");
        List<MethodEntryRequest> requests = List.of(inProgram, atLaunch);
        for (MethodEntryRequest request : requests) {
            request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
            request.enable();
        }
        return requests;
    }

    private void inject(ThreadReference thread, EventSet stop) {
        try {
            try (Injector injector = new Injector(thread)) {
                Path ownJar = Path.of(System.getProperty("java.class.path"));
                ClassType session = injector.loadAgent(Files.readAllBytes(ownJar));
                EventRequest delivery = vm.eventRequestManager()
                        .createBreakpointRequest(session.methodsByName("deliver").get(0).location());
                delivery.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
                delivery.enable();
                injector.start(session, connection.request(), token);
            }
            stop.resume();
        } catch (VMDisconnectedException ended) {
            return;
        } catch (IOException | RuntimeException cause) {
            fail(cause);
        }
    }

    /** Passes on what the agent delivers, and says whether more will come. */
    private synchronized boolean take(BreakpointEvent delivery) throws IOException {
        try {
            List<Value> arguments = delivery.thread().frame(0).getArgumentValues();
            if (((LongValue) arguments.get(0)).value() != token) {
                return true;
            } else if (arguments.get(1) == null) {
                return false;
            }
            String text = ((StringReference) arguments.get(1)).value();
            connection.pipe().write(text.getBytes(StandardCharsets.ISO_8859_1));
            isWithinLine = text.isEmpty() ? isWithinLine : !text.endsWith("\n");
            ((ArrayReference) arguments.get(2)).setValue(0, vm.mirrorOf(true));
            return true;
        } catch (IncompatibleThreadStateException | InvalidTypeException | ClassNotLoadedException cause) {
            throw new IOException(cause);
        }
    }

    private void fail(Throwable cause) {
        fail(cause instanceof IOException && cause.getMessage() != null ? cause.getMessage() : cause.toString());
    }

    private synchronized void fail(String reason) {
        try {
            connection.pipe().write((isWithinLine ? "!\n" : "").getBytes(StandardCharsets.US_ASCII));
            new Launcher(connection.pipe()).fail("cannot watch the JVM at " + address + ": " + reason);
        } catch (IOException launcherHasGone) {
            System.exit(1);
        }
        System.exit(0);
    }
}
