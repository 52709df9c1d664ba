package embee.watch;

import embee.rewrite.ClassFile;
import embee.rewrite.Method;
import embee.walk.Names;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Decides what each method of one class means to one breakpoint on methods. */
final class Roles {
    /** Any class may have these for the JDK's sake, so they do not show that its author marks operations as public. */
    private static final Set<String> COMMON =
            Set.of("toString", "equals", "hashCode", "compareTo", "iterator", "clone", "close", "run");

    /** Whether the breakpoint names this very class, and not only one above or below it. */
    final boolean isNamed;
    /** For a breakpoint on one method, those that it names here, abstract ones too. */
    final List<Method> selected = new ArrayList<>();

    private final Breakpoint breakpoint;
    private final ClassFile type;
    private final boolean isJdk;
    private boolean hasPublicOperations;

    Roles(Breakpoint breakpoint, ClassFile type, boolean isJdk) {
        this.breakpoint = breakpoint;
        this.type = type;
        this.isJdk = isJdk;
        isNamed = breakpoint.mayBeIn(type.name, isJdk);
        for (Method method : type.methods) {
            hasPublicOperations |= Modifier.isPublic(method.access) && !method.isStatic() && !method.isSynthetic()
                    && !method.isConstructor() && !method.isMain() && !COMMON.contains(method.name);
            if (!isJdk && breakpoint.family != null && method.name.equals("finalize")) {
                breakpoint.family.hasFinalizer = true;
            }
        }
        if (!breakpoint.isWholeClass()) {
            select(false);
        } else if (isNamed) {
            tellFamily();
        }
        // An override of `put(T)` by `put(String)` has the named signature only in the bridge that the compiler adds.
        if (!breakpoint.isWholeClass() && !isNamed && selected.isEmpty()) {
            select(true);
        }
    }

    private void select(boolean bridges) {
        for (Method method : type.methods) {
            boolean isInherited = !method.isStatic() && !method.isConstructor() && !Modifier.isPrivate(method.access);
            if (method.isSynthetic() == bridges && (isNamed || isInherited) && breakpoint.names(type.name, method)) {
                selected.add(method);
            }
        }
    }

    private void tellFamily() {
        if (hasPublicOperations) {
            breakpoint.family.hasPublicOperations = true;
        }
        for (Method method : hasPublicOperations ? List.<Method>of() : type.methods) {
            if (!Modifier.isPrivate(method.access)) {
                breakpoint.family.otherOperations.add(method.name);
            }
        }
    }

    /** Null for a method that needs no probe. It may have no code. */
    Role of(Method method) {
        Role.Kind kind = selected.contains(method) ? Role.Kind.NAMED
                : method.isSynthetic() || method.isMain() || method.name.equals("<clinit>") ? null
                : breakpoint.isWholeClass() ? underWholeClass(method) : besideNamed(method);
        boolean isHelper = kind == Role.Kind.GUARD || kind == Role.Kind.PRIVATE || kind == Role.Kind.INTERNAL;
        if (kind == null || isHelper && (!method.hasCode() || method.isHuge())) {
            return null;
        }
        return new Role(breakpoint, kind, label(method), method.name);
    }

    private Role.Kind besideNamed(Method method) {
        boolean isOfTheClass = breakpoint.family != null || !selected.isEmpty();
        boolean mayChangeIt = !method.isStatic() && !method.isConstructor() && method.hasCode() && !method.onlyReads();
        return isOfTheClass && mayChangeIt && !isJdk ? Role.Kind.GUARD : null;
    }

    private Role.Kind underWholeClass(Method method) {
        boolean isPublic = Modifier.isPublic(method.access);
        boolean isPrivate = Modifier.isPrivate(method.access);
        if (method.isStatic()) {
            return isNamed && (isPublic || !isPrivate && !hasPublicOperations) ? Role.Kind.OPERATION : null;
        } else if (isJdk && !isPublic && !Modifier.isProtected(method.access)) {
            return null;
        } else if (method.isConstructor()) {
            return isPrivate || type.isAbstract || !isDescendant() ? Role.Kind.PRIVATE : Role.Kind.OPERATION;
        } else if (isPublic || isPrivate) {
            return isPublic ? Role.Kind.OPERATION : Role.Kind.PRIVATE;
        }
        return hasPublicOperations ? Role.Kind.INTERNAL : isNamed ? Role.Kind.OPERATION : Role.Kind.UNMARKED;
    }

    private boolean isDescendant() {
        return isNamed || breakpoint.family.isDescendant(type.name);
    }

    /** An inherited method is listed as the named class's, so that one which that class overrides is not listed twice. */
    private String label(Method method) {
        String owner = Names.member(Names.dotted(isDescendant() ? type.name : breakpoint.className));
        return owner + "." + (method.isConstructor() ? "new" : method.name);
    }
}
