package embee.rewrite;

import embee.rewrite.Method.Variable;
import java.util.List;

/** The instructions that call {@link Probe}. None jumps, and each sequence leaves the operand stack as it was. */
final class ProbeCode {
    /** The most that a sequence adds to the operand stack. */
    static final int STACK = 7;

    private static final String OBJECT = "Ljava/lang/Object;";

    private final Method method;
    private final NewConstants constants;
    private final Bytes out;
    /** The new variable in which a call keeps what {@link Probe#enter} returned. */
    private final int callSlot;

    ProbeCode(Method method, Bytes out) {
        this.method = method;
        this.out = out;
        constants = method.file.constants;
        callSlot = method.body().maxLocals;
    }

    void entry() {
        enter(method.callSite, !method.isStatic(), method.parameters());
        variable(Opcodes.ASTORE, callSlot);
    }

    void line(int offset, Method.LineProbe probe) {
        enter(probe.site(), method.hasReceiverAt(offset), probe.variables());
        out.u1(Opcodes.POP);
    }

    void beforeReturn() {
        if (method.returnsValue()) {
            Primitive kind = Primitive.of(method.returnType);
            out.u1(kind.slots() == 2 ? Opcodes.DUP2 : Opcodes.DUP);
            box(kind);
        } else {
            out.u1(Opcodes.ACONST_NULL);
        }
        leave("returned");
    }

    void handler() {
        out.u1(Opcodes.DUP);
        leave("threw");
        out.u1(Opcodes.ATHROW);
    }

    private void enter(int site, boolean hasReceiver, List<Variable> variables) {
        out.u1(Opcodes.LDC_W).u2(constants.integer(site));
        if (hasReceiver) {
            variable(Opcodes.ALOAD, 0);
        } else {
            out.u1(Opcodes.ACONST_NULL);
        }
        out.u1(Opcodes.SIPUSH).u2(variables.size()).u1(Opcodes.ANEWARRAY).u2(constants.type("java/lang/Object"));
        for (int i = 0; i < variables.size(); i++) {
            Primitive kind = Primitive.of(variables.get(i).type());
            out.u1(Opcodes.DUP).u1(Opcodes.SIPUSH).u2(i);
            variable(kind.load, variables.get(i).slot());
            box(kind);
            out.u1(Opcodes.AASTORE);
        }
        invoke(method.file.probeClass, "enter", "(I" + OBJECT + "[" + OBJECT + ")" + OBJECT);
    }

    private void leave(String how) {
        variable(Opcodes.ALOAD, callSlot);
        invoke(method.file.probeClass, how, "(" + OBJECT + OBJECT + ")V");
    }

    private void box(Primitive kind) {
        if (kind != Primitive.REFERENCE) {
            invoke(kind.box, "valueOf", "(" + kind.letter + ")L" + kind.box + ";");
        }
    }

    private void invoke(String owner, String name, String descriptor) {
        out.u1(Opcodes.INVOKESTATIC).u2(constants.method(owner, name, descriptor));
    }

    private void variable(int opcode, int slot) {
        if (slot > 0xFF) {
            out.u1(Opcodes.WIDE).u1(opcode).u2(slot);
        } else {
            out.u1(opcode).u1(slot);
        }
    }
}
