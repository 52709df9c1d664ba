package embee.watch;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import embee.walk.Json;
import embee.walk.Names;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** One breakpoint: the code that it names, and its count of hits. */
public final class Breakpoint {
    public final int index;
    public final String text;
    /** Empty for a bare method name, which any class of the program may have. */
    final String className;
    /** Null for all public methods, and for a line. */
    final String methodName;
    /** Null unless this is a line. */
    final String file;
    final int line;
    final boolean dumpsEntry;
    final boolean dumpsExit;

    private final List<String> params;
    private final long every;
    private final long maxHits;
    private final AtomicLong hits = new AtomicLong();
    private final AtomicLong dumpedHits = new AtomicLong();

    /** Reads one of a request's breakpoints. */
    private Breakpoint(int index, Json breakpoint, Json request) {
        this.index = index;
        text = breakpoint.get("text").string();
        file = breakpoint.get("file").string();
        line = (int) breakpoint.get("line").number(0);
        String name = file == null ? breakpoint.get("name").string().replace("::", ".").replace('#', '.') : "";
        boolean isFunction = breakpoint.get("kind").string().equals("function");
        className = isFunction ? Names.owner(name) : name;
        methodName = isFunction ? Names.member(name) : null;
        params = breakpoint.get("params").isNull() ? null : breakpoint.get("params").strings();
        dumpsEntry = !breakpoint.get("when").string().equals("exit");
        dumpsExit = !breakpoint.get("when").string().equals("entry");
        every = request.get("every").number(1);
        maxHits = request.get("max_hits").number(Long.MAX_VALUE);
    }

    public static List<Breakpoint> all(Json request) {
        List<Breakpoint> all = new ArrayList<>();
        for (Json breakpoint : request.get("breakpoints").items()) {
            all.add(new Breakpoint(all.size(), breakpoint, request));
        }
        return all;
    }

    boolean isWholeClass() {
        return file == null && methodName == null;
    }

    public long hits() {
        return hits.get();
    }

    /** Counts a hit, and returns its number if it is to be dumped, else 0. */
    long hit() {
        long hit = hits.incrementAndGet();
        return hit % every == 0 && hit / every <= maxHits ? hit : 0;
    }

    /** Counts a hit whose last dump has been taken. */
    void dumped() {
        dumpedHits.incrementAndGet();
    }

    public boolean isSpent() {
        return dumpedHits.get() >= maxHits;
    }

    /** A JDK class must be named in full, or {@code List.add} would watch more than the program's own list. */
    boolean mayBeIn(String name, boolean isJdk) {
        if (file != null) {
            return !isJdk || file.endsWith(Names.outermost(name).replace('.', '/') + ".java");
        } else if (isJdk) {
            return name.length() == className.length() && Names.dotted(name).equals(Names.dotted(className));
        }
        return className.isEmpty() || Names.matches(className, name);
    }

    /** The top-level class of the JDK that this is in, with its nested classes; none if it is in the program. */
    Class<?>[] jdkClasses() {
        String name = file == null ? Names.dotted(className) : Names.owner(file).replace('/', '.');
        for (; name.indexOf('.') > 0; name = Names.owner(name)) {
            try {
                return Class.forName(name, false, ClassLoader.getPlatformClassLoader()).getNestMembers();
            } catch (ClassNotFoundException nestedOrNotInTheJdk) {
                continue;
            }
        }
        return new Class<?>[0];
    }

    /** Whether this line is in the source of a class. Either path may have more folders than the other. */
    boolean isInSourceOf(String name, String sourceFile) {
        String compiled = ("/" + Names.owner(name).replace('.', '/') + "/" + sourceFile).replace("//", "/");
        String typed = ("/" + file).replace("/./", "/");
        return sourceFile != null && (compiled.endsWith(typed) || typed.endsWith(compiled));
    }

    private boolean names(String owner, String method, List<String> parameterTypes) {
        boolean meansConstructor = methodName.equals("new") || methodName.equals(Names.member(Names.dotted(owner)));
        if (!(method.equals(methodName) || meansConstructor && method.equals("<init>"))) {
            return false;
        }
        boolean fits = params == null || params.size() == parameterTypes.size();
        for (int i = 0; fits && params != null && i < params.size(); i++) {
            fits = Names.matches(erased(params.get(i)), parameterTypes.get(i));
        }
        return fits;
    }

    /** Whether {@code Class.*} covers a method. A class with no public ones offers all but its private ones. */
    private static boolean isOperation(String method, int access, boolean classHasPublicOnes) {
        boolean isOffered = classHasPublicOnes ? Modifier.isPublic(access) : !Modifier.isPrivate(access);
        return isOffered && !method.startsWith("<") && !(method.equals("main") && Modifier.isStatic(access));
    }

    /** Whether a method shows that its class has a public interface of its own. */
    private static boolean isPublicOperation(String method, int access) {
        return Modifier.isPublic(access) && !Modifier.isStatic(access) && !method.startsWith("<")
                && !List.of("toString", "equals", "hashCode").contains(method);
    }

    /** The methods of a class that this names, abstract ones too. */
    List<Method> select(ClassFile type) {
        boolean hasPublicOnes = false;
        for (Method method : type.methods) {
            hasPublicOnes |= !method.isSynthetic() && isPublicOperation(method.name, method.access);
        }
        List<Method> selected = new ArrayList<>();
        for (Method method : type.methods) {
            boolean isNamed = isWholeClass()
                    ? isOperation(method.name, method.access, hasPublicOnes)
                    : names(type.name, method.name, method.parameterTypeNames());
            if (isNamed && !method.isSynthetic()) {
                selected.add(method);
            }
        }
        return selected;
    }

    private static String erased(String type) {
        int open = type.indexOf('<');
        String raw = open < 0 ? type : type.substring(0, open) + type.substring(type.lastIndexOf('>') + 1);
        return raw.replace("...", "[]").replace(" ", "");
    }
}
