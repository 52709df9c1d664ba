package embee.rewrite;

/** The way from rewritten code to its sites: a class with the static methods {@code enter}, {@code returned} and {@code threw}. */
public interface Route {
    /** Straight to {@link Probe}. */
    Route DIRECT = new Route() {
        @Override
        public Class<?> target() {
            return Probe.class;
        }

        @Override
        public int register(Probe.Site site) {
            return Probe.register(site);
        }
    };

    /** The class that rewritten code calls. */
    Class<?> target();

    /** Returns the number by which that code names the site. */
    int register(Probe.Site site);

    /** Whether the classes of a loader can take this way. */
    default boolean isOpenTo(ClassLoader loader) {
        try {
            return Class.forName(target().getName(), false, loader) == target();
        } catch (ClassNotFoundException absent) {
            return false;
        }
    }
}
