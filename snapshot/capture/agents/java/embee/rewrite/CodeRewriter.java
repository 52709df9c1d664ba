package embee.rewrite;

import embee.rewrite.Frames.Frame;
import java.util.ArrayList;
import java.util.List;

/**
 * Rebuilds a method's code with its probes. Probes never jump, so the compiler's frames stay true once they are
 * moved and given the one new variable, and no class has to be loaded to compute them.
 */
final class CodeRewriter {
    private final Method method;
    private final ClassFile file;
    private final Code code;
    private final boolean probesCalls;
    private final int entry;
    /** For each old offset, where a jump to it now lands: on its probes, but after the entry's. */
    private final int[] landing;
    /** For each old offset, where the instruction itself now is. */
    private final int[] moved;

    CodeRewriter(Method method) {
        this.method = method;
        file = method.file;
        code = method.body();
        probesCalls = method.callSite >= 0;
        entry = code.entry();
        landing = new int[code.length + 1];
        moved = new int[code.length + 1];
    }

    /** The content of the new {@code Code} attribute. */
    Bytes rewrite() {
        // No length depends on a jump's distance, so a first pass finds every offset for the second.
        instructions(false);
        Bytes instructions = instructions(true);
        if (instructions.size() > 0xFFFF) {
            throw tooLarge();
        }
        Bytes out = new Bytes().u2(code.maxStack + ProbeCode.STACK).u2(code.maxLocals + 1);
        out.u4(instructions.size()).append(instructions).append(handlers()).u2(4);
        out.attribute(file.constants.utf8("StackMapTable"), frames());
        out.attribute(file.constants.utf8("LineNumberTable"), lines());
        for (String table : List.of("LocalVariableTable", "LocalVariableTypeTable")) {
            out.attribute(file.constants.utf8(table), variables(table));
        }
        return out;
    }

    private Bytes instructions(boolean isFinal) {
        Bytes out = new Bytes();
        ProbeCode probes = new ProbeCode(method, out);
        for (int offset = 0; offset < code.length; offset = code.next(offset)) {
            if (probesCalls && offset == entry) {
                probes.entry();
            }
            landing[offset] = out.size();
            if (method.lineProbes.containsKey(offset)) {
                probes.line(offset, method.lineProbes.get(offset));
            }
            if (probesCalls && Opcodes.isReturn(code.opcode(offset))) {
                probes.beforeReturn();
            }
            moved[offset] = out.size();
            instruction(offset, isFinal, out);
        }
        landing[code.length] = out.size();
        if (probesCalls) {
            probes.handler();
        }
        return out;
    }

    private void instruction(int offset, boolean isFinal, Bytes out) {
        int opcode = code.opcode(offset);
        if (Opcodes.isShortJump(opcode)) {
            int distance = distance(offset, (short) code.u2(offset + 1));
            if (isFinal && distance != (short) distance) {
                throw tooLarge();
            }
            out.u1(opcode).u2(distance);
        } else if (Opcodes.isLongJump(opcode)) {
            out.u1(opcode).u4(distance(offset, code.u4(offset + 1)));
        } else if (Opcodes.isSwitch(opcode)) {
            switchInstruction(offset, out.u1(opcode));
        } else {
            out.copy(file.bytes, code.start + offset, code.start + code.next(offset));
        }
    }

    private void switchInstruction(int offset, Bytes out) {
        while (out.size() % 4 != 0) {
            out.u1(0);
        }
        boolean isTable = code.opcode(offset) == Opcodes.TABLESWITCH;
        for (int word = 0, at = Code.switchOperands(offset); at < code.next(offset); word++, at += 4) {
            boolean isJump = word == 0 || word >= 3 && (isTable || word % 2 == 1);
            out.u4(isJump ? distance(offset, code.u4(at)) : code.u4(at));
        }
    }

    private int distance(int from, int oldDistance) {
        return landing[from + oldDistance] - moved[from];
    }

    private Bytes handlers() {
        Bytes out = new Bytes().u2(code.handlerCount + (probesCalls ? 1 : 0));
        for (int i = 0; i < code.handlerCount; i++) {
            int at = code.handler(i);
            out.u2(landing[file.u2(at)]).u2(landing[file.u2(at + 2)]).u2(landing[file.u2(at + 4)]).u2(file.u2(at + 6));
        }
        // The last entry catches only what the method itself lets out.
        return probesCalls ? out.u2(landing[entry]).u2(landing[code.length]).u2(landing[code.length]).u2(0) : out;
    }

    private Bytes frames() {
        List<Frame> frames = new Frames(method).stated;
        if (probesCalls) {
            int throwable = Frames.object(file.constants.type("java/lang/Throwable"));
            frames.add(new Frame(code.length, List.of(), List.of(throwable)));
        }
        Bytes out = new Bytes().u2(frames.size());
        int previous = -1;
        for (Frame frame : frames) {
            out.u1(Frames.FULL_FRAME).u2(landing[frame.offset()] - previous - 1);
            types(probesCalls && frame.offset() >= entry ? withCallSlot(frame.locals()) : frame.locals(), out);
            types(frame.stack(), out);
            previous = landing[frame.offset()];
        }
        return out;
    }

    private List<Integer> withCallSlot(List<Integer> locals) {
        List<Integer> extended = new ArrayList<>(locals);
        int slots = 0;
        for (int type : locals) {
            slots += Frames.slots(type);
        }
        for (; slots < code.maxLocals; slots++) {
            extended.add(Frames.TOP);
        }
        extended.add(Frames.object(file.constants.type("java/lang/Object")));
        return extended;
    }

    private void types(List<Integer> types, Bytes out) {
        out.u2(types.size());
        for (int type : types) {
            out.u1(type);
            if ((type & 0xFF) >= Frames.OBJECT) {
                out.u2((type & 0xFF) == Frames.UNINITIALIZED ? moved[type >> 8] : type >> 8);
            }
        }
    }

    private Bytes lines() {
        List<Integer> entries = code.entries("LineNumberTable", 4);
        Bytes out = new Bytes().u2(entries.size());
        for (int at : entries) {
            out.u2(rangeStart(file.u2(at))).u2(file.u2(at + 2));
        }
        return out;
    }

    private Bytes variables(String table) {
        List<Integer> entries = code.entries(table, 10);
        Bytes out = new Bytes().u2(entries.size());
        for (int at : entries) {
            int start = rangeStart(file.u2(at));
            out.u2(start).u2(landing[file.u2(at) + file.u2(at + 2)] - start).copy(file.bytes, at + 4, at + 10);
        }
        return out;
    }

    /** What held from the first instruction also covers the entry's probe. */
    private int rangeStart(int offset) {
        return offset == 0 ? 0 : landing[offset];
    }

    private IllegalArgumentException tooLarge() {
        return new IllegalArgumentException("the method " + method.name + " is too large to take a probe");
    }
}
