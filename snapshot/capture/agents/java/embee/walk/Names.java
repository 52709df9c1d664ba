package embee.walk;

/** How users name classes: by any suffix of the full name, with dots, slashes or dollars between the parts. */
public final class Names {
    private Names() {}

    public static boolean matches(String typed, String className) {
        String suffix = dotted(typed);
        String whole = dotted(className);
        return whole.equals(suffix) || whole.endsWith("." + suffix);
    }

    public static String dotted(String name) {
        return name.replace('/', '.').replace('$', '.');
    }

    /** The name that a class of Guava had before a build moved it into another package. Other names stay. */
    static String unshaded(String className) {
        int guava = className.indexOf(".google.common.");
        return guava < 0 ? className : "com" + className.substring(guava);
    }

    /** The top-level class that a class is nested in, or else the class itself. */
    public static String outermost(String className) {
        int dollar = className.indexOf('$');
        return dollar < 0 ? className : className.substring(0, dollar);
    }

    /** What precedes the last dot; empty if there is none. */
    public static String owner(String name) {
        return name.substring(0, Math.max(0, name.lastIndexOf('.')));
    }

    /** What follows the last dot. */
    public static String member(String name) {
        return name.substring(name.lastIndexOf('.') + 1);
    }
}
