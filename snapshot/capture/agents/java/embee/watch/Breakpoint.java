package embee.watch;

import embee.rewrite.Method;
import embee.walk.Json;
import embee.walk.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** One breakpoint: the code that it names, and its count of hits. */
public final class Breakpoint {
    public final int index;
    public final String text;
    public final Account account = new Account();
    /** Empty for a bare method name, which any class of the program may have. */
    final String className;
    /** Null for all public methods, and for a line. */
    final String methodName;
    /** Null unless this is a line. */
    final String file;
    final int line;
    final boolean dumpsEntry;
    final boolean dumpsExit;
    /** Null unless a class is named. */
    final Family family;
    final Instances instances = new Instances();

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
        family = className.isEmpty() ? null : new Family(this);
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

    /** Counts a hit whose last dump has been taken or skipped. */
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

    /** Whether this names a method of the class {@code owner}. */
    boolean names(String owner, Method method) {
        boolean meansConstructor = methodName.equals("new") || methodName.equals(Names.member(Names.dotted(owner)));
        if (!(method.name.equals(methodName) || meansConstructor && method.isConstructor())) {
            return false;
        }
        List<String> parameterTypes = method.parameterTypeNames();
        boolean fits = params == null || params.size() == parameterTypes.size();
        for (int i = 0; fits && params != null && i < params.size(); i++) {
            fits = Names.matches(erased(params.get(i)), parameterTypes.get(i));
        }
        return fits;
    }

    private static String erased(String type) {
        int open = type.indexOf('<');
        String raw = open < 0 ? type : type.substring(0, open) + type.substring(type.lastIndexOf('>') + 1);
        return raw.replace("...", "[]").replace(" ", "");
    }
}
