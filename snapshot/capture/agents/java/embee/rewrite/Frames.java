package embee.rewrite;

import embee.rewrite.ClassFile.Attribute;
import embee.rewrite.Method.Variable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A method's stack map frames, each in full. A type is its tag in the low byte, below its operand if it has one. */
final class Frames {
    static final int TOP = 0;
    static final int OBJECT = 7;
    static final int UNINITIALIZED = 8;
    static final int FULL_FRAME = 255;
    private static final int NULL = 5;
    private static final int UNINITIALIZED_THIS = 6;

    record Frame(int offset, List<Integer> locals, List<Integer> stack) {}

    /** The frames that the class file states, in order. */
    final List<Frame> stated = new ArrayList<>();

    private final ClassFile file;
    private final Code code;
    private final Frame initial;
    private int at;

    Frames(Method method) {
        file = method.file;
        code = method.body();
        initial = new Frame(-1, initialLocals(method), List.of());
        Attribute table = code.attribute("StackMapTable");
        at = table == null ? 0 : table.start() + 2;
        for (Frame frame = initial; table != null && at < table.end(); ) {
            frame = read(frame);
            stated.add(frame);
        }
    }

    static int slots(int type) {
        return type == Primitive.LONG.verifierTag || type == Primitive.DOUBLE.verifierTag ? 2 : 1;
    }

    static int object(int classIndex) {
        return classIndex << 8 | OBJECT;
    }

    /** The slots that hold a value at an offset: those of the frame before it, and those stored since. */
    Map<Integer, Variable> variablesAt(int offset) {
        Frame last = initial;
        for (Frame frame : stated) {
            last = frame.offset <= offset ? frame : last;
        }
        Map<Integer, Variable> variables = new HashMap<>();
        int slot = 0;
        for (int type : last.locals) {
            for (Primitive kind : Primitive.values()) {
                if (kind.verifierTag == (type == NULL ? OBJECT : type & 0xFF) && !variables.containsKey(slot)) {
                    store(variables, slot, kind);
                }
            }
            slot += slots(type);
        }
        if (!stated.isEmpty() || code.isStraight()) {
            for (int passed = Math.max(last.offset, 0); passed < offset; passed = code.next(passed)) {
                noteStore(variables, passed);
            }
        }
        return variables;
    }

    private void noteStore(Map<Integer, Variable> variables, int offset) {
        boolean isWide = code.opcode(offset) == Opcodes.WIDE;
        int opcode = code.opcode(isWide ? offset + 1 : offset);
        if (opcode >= Opcodes.ISTORE && opcode <= Opcodes.ASTORE) {
            int slot = isWide ? code.u2(offset + 2) : code.opcode(offset + 1);
            store(variables, slot, Primitive.values()[opcode - Opcodes.ISTORE]);
        } else if (opcode >= Opcodes.ISTORE_0 && opcode <= Opcodes.ASTORE_3) {
            store(variables, (opcode - Opcodes.ISTORE_0) % 4, Primitive.values()[(opcode - Opcodes.ISTORE_0) / 4]);
        }
    }

    private static void store(Map<Integer, Variable> variables, int slot, Primitive kind) {
        Variable below = variables.get(slot - 1);
        if (below != null && Primitive.of(below.type()).slots() == 2) {
            variables.remove(slot - 1);
        }
        variables.remove(slot + kind.slots() - 1);
        variables.put(slot, new Variable("local" + slot, String.valueOf(kind.letter), slot));
    }

    private List<Integer> initialLocals(Method method) {
        List<Integer> locals = new ArrayList<>();
        if (!method.isStatic()) {
            locals.add(method.isConstructor() ? UNINITIALIZED_THIS : object(file.thisClass));
        }
        for (Variable parameter : method.parameters()) {
            String type = parameter.type();
            Primitive kind = Primitive.of(type);
            String name = type.startsWith("L") ? type.substring(1, type.length() - 1) : type;
            locals.add(kind == Primitive.REFERENCE ? object(file.constants.type(name)) : kind.verifierTag);
        }
        return locals;
    }

    private Frame read(Frame previous) {
        int tag = file.u1(at++);
        int offset = previous.offset + 1 + (tag < 128 ? tag % 64 : u2());
        List<Integer> locals = new ArrayList<>(previous.locals);
        if (tag == FULL_FRAME) {
            return new Frame(offset, types(u2()), types(u2()));
        } else if (tag > 251) {
            locals.addAll(types(tag - 251));
        } else if (tag > 247) {
            locals = locals.subList(0, locals.size() - (251 - tag));
        }
        return new Frame(offset, locals, types(tag >= 64 && tag <= 247 ? 1 : 0));
    }

    private List<Integer> types(int count) {
        List<Integer> types = new ArrayList<>();
        while (types.size() < count) {
            int tag = file.u1(at++);
            types.add(tag >= OBJECT ? u2() << 8 | tag : tag);
        }
        return types;
    }

    private int u2() {
        at += 2;
        return file.u2(at - 2);
    }
}
