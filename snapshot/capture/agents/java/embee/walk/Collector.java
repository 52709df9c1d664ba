package embee.walk;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Gathers a collection's items, or a map's keys and values in turn. It throws if a damaged one does not end. */
final class Collector implements BiConsumer<Object, Object> {
    /** How far past twice its stated size a collection is read, before it is taken to be endless. */
    private static final int SLACK = 1 << 16;

    final List<Object> items = new ArrayList<>();
    private final long limit;

    Collector(long expected) {
        limit = 2 * Math.max(expected, 0) + SLACK;
    }

    /** Runs the collection's own code. */
    static List<Object> iterate(Object container) {
        if (container instanceof Map<?, ?> map) {
            Collector collector = new Collector(2L * map.size());
            map.forEach(collector);
            return collector.items;
        }
        Collection<?> collection = (Collection<?>) container;
        return new Collector(collection.size()).drain(collection.iterator());
    }

    @Override
    public void accept(Object key, Object value) {
        add(key);
        add(value);
    }

    List<Object> drain(Iterator<?> iterator) {
        while (iterator.hasNext()) {
            add(iterator.next());
        }
        return items;
    }

    void add(Object item) {
        if (items.size() >= limit) {
            throw new IllegalStateException("the collection does not end");
        }
        items.add(item);
    }
}
