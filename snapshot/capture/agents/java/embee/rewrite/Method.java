package embee.rewrite;

import embee.rewrite.ClassFile.Attribute;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A method of a class file, and the probes that are to be put into it. */
public final class Method {
    private static final int SYNTHETIC = 0x1000;
    private static final int HUGE = 16_000;

    public final int access;
    public final String name;

    final ClassFile file;
    /** Null for an abstract or native method. */
    final Attribute code;
    final String returnType;
    /** The site that hears of each call, or -1. */
    int callSite = -1;
    final Map<Integer, LineProbe> lineProbes = new HashMap<>();

    private final List<String> parameterTypes = new ArrayList<>();
    private final Attribute parameterNames;
    private final Attribute annotations;
    private Code body;

    /** A parameter or local variable, with its type as a descriptor. */
    public record Variable(String name, String type, int slot) {}

    record LineProbe(int site, List<Variable> variables) {}

    Method(ClassFile file, int access, String name, String descriptor, List<Attribute> attributes) {
        this.file = file;
        this.access = access;
        this.name = name;
        code = ClassFile.find(attributes, "Code");
        parameterNames = ClassFile.find(attributes, "MethodParameters");
        annotations = ClassFile.find(attributes, "RuntimeVisibleAnnotations");
        int at = 1;
        while (descriptor.charAt(at) != ')') {
            int start = at;
            while (descriptor.charAt(at) == '[') {
                at++;
            }
            at = 1 + (descriptor.charAt(at) == 'L' ? descriptor.indexOf(';', at) : at);
            parameterTypes.add(descriptor.substring(start, at));
        }
        returnType = descriptor.substring(at + 1);
    }

    public boolean hasCode() {
        return code != null;
    }

    public boolean isStatic() {
        return Modifier.isStatic(access);
    }

    public boolean isConstructor() {
        return name.equals("<init>");
    }

    /** Whether the JVM could start a program with it. From JDK 25 it need not be static or public, nor take arguments. */
    public boolean isMain() {
        return name.equals("main") && !returnsValue() && !Modifier.isPrivate(access)
                && (parameterTypes.isEmpty() || parameterTypes.equals(List.of("[Ljava/lang/String;")));
    }

    /** Whether probes could push its jumps beyond the 32 KiB that they can span. */
    public boolean isHuge() {
        return body().length > HUGE;
    }

    /** Whether the compiler made it, as it does bridges and the bodies of lambdas. */
    public boolean isSynthetic() {
        return (access & SYNTHETIC) != 0;
    }

    /** Whether the JIT compiler may put code of its own in place of its calls, as it does for some methods of the JDK. */
    public boolean isIntrinsic() {
        return annotations != null && file.mentions(annotations, "Ljdk/internal/vm/annotation/IntrinsicCandidate;");
    }

    /** Whether it may depend on what an object holds: it reads a field, or calls a method other than by {@code super}. */
    public boolean looksInside() {
        for (int offset = 0; offset < body().length; offset = body().next(offset)) {
            int opcode = body().opcode(offset);
            if (opcode == Opcodes.GETFIELD || opcode >= Opcodes.INVOKEVIRTUAL && opcode <= Opcodes.INVOKEDYNAMIC
                    && opcode != Opcodes.INVOKESPECIAL) {
                return true;
            }
        }
        return false;
    }

    /** Whether it can change no object: it stores into no field or array, and calls nothing. */
    public boolean onlyReads() {
        for (int offset = 0; offset < body().length; offset = body().next(offset)) {
            if (Opcodes.mayWrite(body().opcode(offset))) {
                return false;
            }
        }
        return true;
    }

    public boolean returnsValue() {
        return !returnType.equals("V");
    }

    /** As in source code, but with {@code $} before a nested class. */
    public List<String> parameterTypeNames() {
        List<String> names = new ArrayList<>();
        for (String type : parameterTypes) {
            int dimensions = type.lastIndexOf('[') + 1;
            String element = type.charAt(dimensions) == 'L'
                    ? type.substring(dimensions + 1, type.length() - 1).replace('/', '.')
                    : Primitive.of(type.substring(dimensions)).keyword;
            names.add(element + "[]".repeat(dimensions));
        }
        return names;
    }

    /** The parameters, which are {@code arg0} and so on where the compiler kept no names. */
    public List<Variable> parameters() {
        Map<Integer, Variable> declared = body().declaredVariables(0);
        List<Variable> parameters = new ArrayList<>();
        int slot = isStatic() ? 0 : 1;
        for (String type : parameterTypes) {
            String known = declared.containsKey(slot) ? declared.get(slot).name : recordedName(parameters.size());
            parameters.add(new Variable(known == null ? "arg" + parameters.size() : known, type, slot));
            slot += Primitive.of(type).slots();
        }
        return parameters;
    }

    /** The offsets at which a source line starts. */
    public List<Integer> startsOf(int line) {
        return body().startsOf(line);
    }

    public List<Integer> lines() {
        return new ArrayList<>(body().lineStarts().values());
    }

    public boolean hasVariableNames() {
        return body().attribute("LocalVariableTable") != null;
    }

    /** Whether {@code this} can be used at an offset. */
    public boolean hasReceiverAt(int offset) {
        return !isStatic() && offset >= body().entry();
    }

    /** The variables that hold a value at an offset, but for {@code this}. */
    public List<Variable> variablesAt(int offset) {
        Map<Integer, Variable> variables = body().declaredVariables(offset);
        if (!hasVariableNames()) {
            variables = new TreeMap<>(new Frames(this).variablesAt(offset));
            for (Variable parameter : parameters()) {
                Variable inferred = variables.get(parameter.slot);
                if (inferred != null && Primitive.of(inferred.type).load == Primitive.of(parameter.type).load) {
                    variables.put(parameter.slot, parameter);
                }
            }
        }
        if (!isStatic()) {
            variables.remove(0);
        }
        return new ArrayList<>(variables.values());
    }

    /** Reports each call's entry and its end to a site of {@link Probe}. */
    public void probeCalls(int site) {
        callSite = site;
    }

    /** Reports to a site, with the given variables, whenever an offset is reached. */
    public void probeOffset(int offset, int site, List<Variable> variables) {
        lineProbes.put(offset, new LineProbe(site, variables));
    }

    boolean isProbed() {
        return callSite >= 0 || !lineProbes.isEmpty();
    }

    Code body() {
        if (body == null) {
            body = new Code(this);
        }
        return body;
    }

    private String recordedName(int position) {
        boolean isRecorded = parameterNames != null && position < file.u1(parameterNames.start());
        int index = isRecorded ? file.u2(parameterNames.start() + 1 + 4 * position) : 0;
        return index == 0 ? null : file.utf8(index);
    }
}
