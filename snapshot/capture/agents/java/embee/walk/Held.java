package embee.walk;

import java.util.ArrayList;
import java.util.List;

/**
 * The objects of a call's entry, whose exit must show them even if they are no longer reachable. If the entry was sent as a
 * change, its shadow has them all, and they are listed only when that shadow is about to stop saying which they were.
 */
public final class Held {
    /** Null if the entry was a whole dump. */
    Shadow shadow;

    private long sweeps;
    private Copy[] roots;
    private List<Object> objects;

    public Held() {}

    /** Returns the list to which a whole dump adds its objects. */
    List<Object> startList() {
        shadow = null;
        objects = new ArrayList<>();
        return objects;
    }

    /** For an entry that has just brought a shadow up to date. */
    void leaveTo(Shadow updated) {
        shadow = updated;
        sweeps = updated.sweeps;
        roots = updated.roots;
        objects = null;
        updated.unlisted = this;
    }

    /** Whether the entry's base is still in use, and its shadow still has all the entry's objects. */
    boolean isInShadow() {
        return shadow != null && !shadow.isRetired && shadow.sweeps == sweeps;
    }

    List<Object> objects() {
        if (objects == null) {
            objects = new ArrayList<>();
            for (Copy copy : shadow.mark(roots)) {
                if (copy.entry != null) {
                    objects.add(copy.object);
                }
            }
            shadow.unlisted = null;
        }
        return objects;
    }
}
