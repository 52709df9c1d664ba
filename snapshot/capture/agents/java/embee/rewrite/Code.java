package embee.rewrite;

import embee.rewrite.ClassFile.Attribute;
import embee.rewrite.Method.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A method's instructions and their tables, as compiled. Offsets count from the first instruction. */
final class Code {
    final int maxStack;
    final int maxLocals;
    final int length;
    /** Where in the file the instructions start. */
    final int start;
    final int handlerCount;
    final List<Attribute> attributes;

    private final Method method;
    private final ClassFile file;

    Code(Method method) {
        this.method = method;
        file = method.file;
        int at = method.code.start();
        maxStack = file.u2(at);
        maxLocals = file.u2(at + 2);
        length = file.u4(at + 4);
        start = at + 8;
        handlerCount = file.u2(start + length);
        attributes = file.attributes(handler(handlerCount));
    }

    /** Where in the file an entry of the exception table starts. */
    int handler(int index) {
        return start + length + 2 + 8 * index;
    }

    Attribute attribute(String name) {
        return ClassFile.find(attributes, name);
    }

    int opcode(int offset) {
        return file.u1(start + offset);
    }

    int next(int offset) {
        int opcode = opcode(offset);
        int operands = switchOperands(offset);
        return switch (opcode) {
            case Opcodes.WIDE -> offset + (opcode(offset + 1) == Opcodes.IINC ? 6 : 4);
            case Opcodes.TABLESWITCH -> operands + 16 + 4 * (u4(operands + 8) - u4(operands + 4));
            case Opcodes.LOOKUPSWITCH -> operands + 8 + 8 * u4(operands + 4);
            default -> offset + Opcodes.fixedLength(opcode);
        };
    }

    /** A switch's operands are aligned to four bytes. */
    static int switchOperands(int offset) {
        return offset + 4 & ~3;
    }

    int u2(int offset) {
        return file.u2(start + offset);
    }

    int u4(int offset) {
        return file.u4(start + offset);
    }

    boolean isStraight() {
        for (int offset = 0; offset < length; offset = next(offset)) {
            int opcode = opcode(offset);
            if (Opcodes.isShortJump(opcode) || Opcodes.isLongJump(opcode) || Opcodes.isSwitch(opcode)) {
                return false;
            }
        }
        return handlerCount == 0;
    }

    /** Where the body starts: in a constructor, after the call of {@code super} or {@code this}. */
    int entry() {
        int entry = 0;
        int unconstructed = 0;
        for (int offset = 0; method.isConstructor() && offset < length; offset = next(offset)) {
            if (opcode(offset) == Opcodes.NEW) {
                unconstructed++;
            } else if (opcode(offset) == Opcodes.INVOKESPECIAL && file.methodName(u2(offset + 1)).equals("<init>")) {
                if (unconstructed > 0) {
                    unconstructed--;
                } else if (entry == 0) {
                    entry = next(offset);
                } else {
                    throw new IllegalArgumentException("a constructor chooses among several others");
                }
            }
        }
        return entry;
    }

    /** The source line that starts at each offset. */
    TreeMap<Integer, Integer> lineStarts() {
        TreeMap<Integer, Integer> starts = new TreeMap<>();
        for (int at : entries("LineNumberTable", 4)) {
            starts.put(file.u2(at), file.u2(at + 2));
        }
        return starts;
    }

    /**
     * The first start of a line, and its copies in a {@code finally} block. Other starts merely resume the line, as
     * the step of a {@code for} loop does; they are told apart by their first instruction.
     */
    List<Integer> startsOf(int line) {
        List<Integer> starts = new ArrayList<>();
        for (Map.Entry<Integer, Integer> entry : lineStarts().entrySet()) {
            int offset = entry.getKey();
            if (entry.getValue() == line && (starts.isEmpty() || opcode(starts.get(0)) == opcode(offset))) {
                starts.add(offset);
            }
        }
        return starts;
    }

    /** The variables that the debugging information has in scope at an offset, by slot. */
    Map<Integer, Variable> declaredVariables(int offset) {
        Map<Integer, Variable> variables = new TreeMap<>();
        for (int at : entries("LocalVariableTable", 10)) {
            if (file.u2(at) <= offset && offset < file.u2(at) + file.u2(at + 2)) {
                int slot = file.u2(at + 8);
                variables.put(slot, new Variable(file.utf8(file.u2(at + 4)), file.utf8(file.u2(at + 6)), slot));
            }
        }
        return variables;
    }

    /** Where in the file the entries of all tables of one name start. */
    List<Integer> entries(String table, int entrySize) {
        List<Integer> entries = new ArrayList<>();
        for (Attribute attribute : attributes) {
            int end = attribute.name().equals(table) ? attribute.end() : 0;
            for (int at = attribute.start() + 2; at < end; at += entrySize) {
                entries.add(at);
            }
        }
        return entries;
    }
}
