package embee.walk;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the content of any collection: it takes off the wrappers, and hands what is inside to the reader that knows it. */
final class Containers {
    private static final int DEEPEST_WRAPPER = 64;

    private final Jvm jvm;
    private final JdkCollections jdk;
    private final Map<Class<?>, LibraryCollections> libraries = new HashMap<>();

    Containers(Jvm jvm) {
        this.jvm = jvm;
        jdk = new JdkCollections(jvm);
    }

    /** The content of an array or collection that an adapter made, whose code may run; null for anything else. */
    static Content ofAdapted(Object result) {
        if (result instanceof Collection || result instanceof Map) {
            return new Content(form(result, result), Collector.iterate(result));
        }
        return result != null && result.getClass().isArray() ? new Content(Content.Form.LIST, items(result)) : null;
    }

    /** Whether every instance of a class is {@link Content#OPAQUE}, as those of the program's own collections are. */
    boolean isNeverRead(Class<?> type) {
        return library(type) == null && JdkCollections.base(type) == null && !JdkCollections.isAtomicArray(type)
                && type != BitSet.class;
    }

    Content read(Object container) {
        try {
            return read(container, 0);
        } catch (ReflectiveOperationException anotherVersionOfTheLibrary) {
            return Content.OPAQUE;
        } catch (Error error) {
            throw error;
        } catch (Throwable corrupt) {
            return Content.DAMAGED;
        }
    }

    private Content read(Object container, int depth) throws Throwable {
        if (container instanceof Content notLoaded) {
            return notLoaded;
        } else if (depth > DEEPEST_WRAPPER) {
            return Content.DAMAGED;
        } else if (container.getClass().isArray()) {
            return new Content(Content.Form.LIST, items(container));
        } else if (container.getClass() == BitSet.class) {
            return new Content(Content.Form.SET, bits((BitSet) container));
        }
        LibraryCollections library = library(container.getClass());
        Object inner = library == null ? jdk.wrapped(container) : library.isIterated() ? null : library.backing(container, jvm);
        if (inner != null) {
            Content content = read(inner, depth + 1);
            if (content.form() == Content.Form.MAP) {
                return library != null && library.hasChains() ? followChains(content) : content;
            }
            return content.isRead() ? new Content(form(container, inner), content.items()) : content;
        }
        List<Object> items = library == null
                ? jdk.items(container)
                : library.isIterated() && library.canIterate(container, jvm) ? Collector.iterate(container) : null;
        return items == null ? Content.OPAQUE : new Content(form(container, container), items);
    }

    private LibraryCollections library(Class<?> type) {
        if (!libraries.containsKey(type)) {
            libraries.put(type, LibraryCollections.of(type));
        }
        return libraries.get(type);
    }

    private static Content.Form form(Object outer, Object inner) {
        return inner instanceof Map ? Content.Form.MAP : outer instanceof Set ? Content.Form.SET : Content.Form.LIST;
    }

    private static List<Object> items(Object array) {
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < Array.getLength(array); i++) {
            items.add(Array.get(array, i));
        }
        return items;
    }

    private static List<Object> bits(BitSet set) {
        List<Object> bits = new ArrayList<>();
        for (int bit = set.length(); (bit = set.previousSetBit(bit - 1)) >= 0; ) {
            bits.add(bit);
        }
        Collections.reverse(bits);
        return bits;
    }

    /** A {@code LinkedListMultimap} keeps, for each key, the head of a chain of its entries. */
    private Content followChains(Content byKey) throws ReflectiveOperationException {
        for (int i = 1; i < byKey.items().size(); i += 2) {
            Object chain = byKey.items().get(i);
            Collector values = new Collector((Integer) jvm.read(chain.getClass(), chain, "count"));
            Object node = jvm.read(chain.getClass(), chain, "head");
            for (; node != null; node = jvm.read(node.getClass(), node, "nextSibling")) {
                values.add(((Map.Entry<?, ?>) node).getValue());
            }
            byKey.items().set(i, new Content(Content.Form.LIST, values.items));
        }
        return byKey;
    }
}
