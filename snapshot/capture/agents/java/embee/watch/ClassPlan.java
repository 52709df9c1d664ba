package embee.watch;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import embee.rewrite.Method.Variable;
import embee.rewrite.Route;
import embee.walk.Names;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Decides where the probes of one class go, and explains the breakpoints that find no place in it. */
final class ClassPlan {
    private final Watcher watcher;
    private final Listener listener;
    private final ClassFile type;
    private final boolean isJdk;
    private final Route route;
    private final Map<Method, WatchedSite> callSites = new HashMap<>();
    /** By a method's position, and an offset in it. */
    private final Map<List<Integer>, LineSite> lineSites = new HashMap<>();

    ClassPlan(Watcher watcher, ClassFile type, boolean isJdk, Route route) {
        this.watcher = watcher;
        this.type = type;
        this.isJdk = isJdk;
        this.route = route;
        listener = watcher.listener;
    }

    /** Null if no breakpoint is in this class. */
    byte[] rewrite(List<Breakpoint> breakpoints) {
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.file == null) {
                planCalls(breakpoint);
            } else if (breakpoint.isInSourceOf(type.name, type.sourceFile)) {
                planLine(breakpoint);
            }
        }
        for (Breakpoint breakpoint : breakpoints) {
            if (breakpoint.family != null) {
                breakpoint.family.markPlanned(type.name);
                planCatchingUp(breakpoint.family);
            }
        }
        return type.rewrite(route);
    }

    private void planCalls(Breakpoint breakpoint) {
        Roles roles = new Roles(breakpoint, type, isJdk);
        boolean isFound = false;
        for (Method method : type.methods) {
            Role role = roles.of(method);
            if (role != null && method.hasCode()) {
                callSite(method).roles.add(role);
                breakpoint.account.roles.add(role);
                isFound |= role.isWatched();
                if (isJdk && role.isWatched() && method.isIntrinsic()) {
                    noteIntrinsic(role);
                }
            } else if (role != null && Modifier.isNative(method.access) && role.isWatched()) {
                breakpoint.account.unwatchable.put(role.label, "it is native");
            }
        }
        if (isFound) {
            listener.found(breakpoint);
        } else if (roles.isNamed) {
            explainNoMethod(breakpoint, !roles.selected.isEmpty());
        }
    }

    private void noteIntrinsic(Role role) {
        String reason = "the JIT compiler replaces it by its own code, whose calls are not seen";
        if (role.kind == Role.Kind.NAMED) {
            listener.fail("cannot watch " + role.label + ": " + reason);
        } else {
            role.breakpoint.account.unwatchable.put(role.label, reason);
        }
    }

    /** A supertype that is already loaded must have its probes before its constructor runs for an instance of this class. */
    private void planCatchingUp(Family family) {
        for (Method method : !isJdk && family.hasWaiting() ? type.methods : List.<Method>of()) {
            List<Integer> key = List.of(type.methods.indexOf(method), 0);
            if (method.isConstructor() && !lineSites.containsKey(key)) {
                lineSites.put(key, new LineSite(watcher, null, false));
                method.probeOffset(0, route.register(lineSites.get(key)), List.of());
            }
        }
    }

    private void explainNoMethod(Breakpoint breakpoint, boolean isAbstract) {
        if (isAbstract) {
            String reason = "it is abstract or native in `" + type.name + "`, and no loaded class implements it";
            listener.missing(breakpoint, reason, "", List.of(), 2);
        } else if (breakpoint.isWholeClass()) {
            listener.missing(breakpoint, "`" + type.name + "` has no method to watch", "", List.of(), 1);
        } else {
            String reason = breakpoint.className.isEmpty()
                    ? "the program loaded no class with such a method"
                    : "`" + type.name + "` declares no such method, and inherits none that can be watched";
            listener.missing(breakpoint, reason, breakpoint.methodName, signatures(breakpoint), 1);
        }
    }

    /** A bare name is looked for in every class, so only the methods with its initial are offered. */
    private List<String> signatures(Breakpoint breakpoint) {
        List<String> signatures = new ArrayList<>();
        for (Method method : type.methods) {
            List<String> types = new ArrayList<>();
            for (String name : method.parameterTypeNames()) {
                types.add(Names.member(Names.dotted(name)));
            }
            boolean isOffered = !breakpoint.className.isEmpty()
                    || method.name.regionMatches(true, 0, breakpoint.methodName, 0, 1);
            if (isOffered && !method.isSynthetic()) {
                signatures.add(type.name + "." + method.name + "(" + String.join(",", types) + ")");
            }
        }
        return signatures;
    }

    private void planLine(Breakpoint breakpoint) {
        TreeSet<Integer> lines = new TreeSet<>();
        for (Method method : type.methods) {
            if (method.hasCode()) {
                lines.addAll(method.lines());
                for (int offset : method.startsOf(breakpoint.line)) {
                    lineSite(method, offset, breakpoint.line).breakpoints.add(breakpoint);
                }
            }
        }
        Integer next = lines.higher(breakpoint.line);
        if (lines.contains(breakpoint.line)) {
            listener.found(breakpoint);
        } else if (next == null) {
            listener.missing(breakpoint, "the loaded classes have no code at that line", "", List.of(), 1);
        } else {
            String reason = "the loaded classes have no code at that line; the next with some is " + next;
            listener.missing(breakpoint, reason, "", List.of(), Math.max(2, 255 - (next - breakpoint.line)));
        }
    }

    private WatchedSite callSite(Method method) {
        if (!callSites.containsKey(method)) {
            Place place = Place.method(type.name, method.name, names(method.parameters()));
            callSites.put(method, new WatchedSite(watcher, place, type.name, method, isJdk));
            method.probeCalls(route.register(callSites.get(method)));
        }
        return callSites.get(method);
    }

    private LineSite lineSite(Method method, int offset, int line) {
        List<Integer> key = List.of(type.methods.indexOf(method), offset);
        if (!lineSites.containsKey(key)) {
            List<Variable> variables = method.variablesAt(offset);
            if (!method.hasVariableNames() && !variables.isEmpty()) {
                listener.warn(type.sourceFile + " was compiled without -g, so its variables are numbered, not named");
            }
            Place place = Place.line(type.name, type.sourceFile + ":" + line, names(variables));
            lineSites.put(key, new LineSite(watcher, place, isJdk));
            method.probeOffset(offset, route.register(lineSites.get(key)), variables);
        }
        return lineSites.get(key);
    }

    private static List<String> names(List<Variable> variables) {
        List<String> names = new ArrayList<>();
        for (Variable variable : variables) {
            names.add(variable.name());
        }
        return names;
    }
}
