package embee.hook;

import com.sun.tools.attach.VirtualMachine;
import java.lang.instrument.Instrumentation;

/** Receives the JVM's instrumentation. It depends on no other class of ours, so it can go into a jar by itself. */
public final class HookAgent {
    private static volatile Instrumentation instrumentation;

    private HookAgent() {}

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void agentmain(String options, Instrumentation given) {
        instrumentation = given;
    }

    /** Null until the agent has been loaded. */
    public static Instrumentation instrumentation() {
        return instrumentation;
    }

    /** Loads the jar {@code args[1]} into the process {@code args[0]}, since a JVM may not attach to itself. */
    public static void main(String[] args) throws Exception {
        VirtualMachine vm = VirtualMachine.attach(args[0]);
        try {
            vm.loadAgent(args[1]);
        } finally {
            vm.detach();
        }
    }
}
