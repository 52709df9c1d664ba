package embee.walk;

import embee.walk.Edits.Edit;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Brings a shadow up to date, and writes what differed. For a new shadow, that is a whole dump. Each value is read once,
 * for the copy and the text alike, so the two agree even if another thread writes meanwhile.
 */
final class Change extends Records {
    /** A container with fewer items is sent whole. */
    private static final int LEAST_EDITED = 16;

    /** How a copy led to others before this change. */
    private record Links(Copy copy, Copy[] edges, Object items, boolean isEditable) {}

    private final Shadow shadow;
    private final JsonWriter out;
    private final List<byte[]> types = new ArrayList<>();
    /** Kept if a call's objects may yet have to be listed; else null. */
    private final List<Links> undo;
    private long written;
    private boolean isAbandoned;

    // These describe the record that is being written.
    private final List<Copy> edges = new ArrayList<>();
    private final List<Cell> cells = new ArrayList<>();
    private Copy copy;
    private int edgesBeforeItems;
    private boolean hasUnsteady;
    private boolean needsText;

    Change(Walker walker, Moment moment, Shadow shadow, JsonWriter out) {
        super(walker, moment);
        this.shadow = shadow;
        this.out = out;
        undo = shadow.unlisted == null ? null : new ArrayList<>();
    }

    /** False if only a whole dump can show the moment. The shadow is then of no more use, but to list a call's objects. */
    boolean write(boolean isBase) throws Throwable {
        boolean isWritten = false;
        moment.isWalking = true;
        try {
            if (!shadow.scan()) {
                return false;
            }
            moment.writeHeader(out.raw(isBase ? "{\"embee\":1,\"base\":" : "{\"change\":").number(shadow.slot));
            isWritten = writeBody();
            return isWritten;
        } finally {
            moment.isWalking = false;
            for (int i = undo == null || isWritten ? 0 : undo.size(); i-- > 0; ) {
                Links links = undo.get(i);
                links.copy.edges = links.edges;
                links.copy.items = links.items;
                links.copy.isEditable = links.isEditable;
            }
        }
    }

    private boolean writeBody() throws ReflectiveOperationException {
        roots(out);
        List<Copy> roots = new ArrayList<>(edges);
        out.raw(",\"objects\":[");
        drain();
        listClassesOfStatics();
        drain();
        roots.addAll(shadow.alwaysListed);
        shadow.roots = roots.toArray(Copy.NONE);
        for (int i = 0; i < types.size(); i++) {
            out.raw(i == 0 ? "],\"types\":{" : ",").raw(types.get(i));
        }
        out.raw(types.isEmpty() ? "]}\n" : "}}\n");
        return isSound();
    }

    private boolean isSound() {
        return isRepeatable && !isTruncated && !isAbandoned && !moment.isSpoiled;
    }

    private void drain() throws ReflectiveOperationException {
        while (!shadow.dirty.isEmpty() && isSound()) {
            update(shadow.dirty.remove());
        }
    }

    /** A class whose statics are wanted may have no instance. */
    private void listClassesOfStatics() {
        for (String name : wanted.staticOwners()) {
            for (Class<?> type : shadow.owners.contains(name) ? List.<Class<?>>of() : walker.staticRoots.classes(name)) {
                if (!walker.shape(type).statics.isEmpty()) {
                    listTypes(walker.shape(type));
                }
            }
        }
    }

    /** Sees to it that the types of a class's instances are listed, and returns those of them that have statics. */
    private List<Copy> listTypes(Shape shape) {
        List<Copy> withStatics = shadow.typesWithStatics.get(shape);
        if (withStatics == null) {
            withStatics = new ArrayList<>();
            shadow.typesWithStatics.put(shape, withStatics);
            List<Shape> listed = typesOf(shape);
            // Supertypes come first, since a type that is always listed takes them along.
            for (int i = listed.size() - 1; i >= 0; i--) {
                Shape type = listed.get(i);
                if (!shadow.types.containsKey(type)) {
                    addType(type, withStatics);
                }
                if (!type.statics.isEmpty()) {
                    withStatics.add(shadow.types.get(type));
                }
            }
        }
        return withStatics;
    }

    /** No object keeps such a type in the dump, so it stays for as long as the base does. */
    @Override
    void listValueType(Shape shape) {
        if (!shadow.types.containsKey(shape) && shape.statics.isEmpty()) {
            addType(shape, List.of());
            shadow.alwaysListed.add(shadow.types.get(shape));
        }
    }

    private void addType(Shape type, List<Copy> supertypes) {
        Copy listed = new Copy(null, null, type);
        shadow.types.put(type, listed);
        shadow.enqueue(listed);
        for (String name : wanted.staticOwners()) {
            if (Names.matches(name, type.type.getName())) {
                boolean isFirst = shadow.owners.add(name);
                if (!type.statics.isEmpty()) {
                    // Which of two classes with one name a dump lists depends on the instances that it has.
                    isAbandoned |= !isFirst;
                    shadow.alwaysListed.add(listed);
                    shadow.alwaysListed.addAll(supertypes);
                }
            }
        }
    }

    private void update(Copy next) throws ReflectiveOperationException {
        copy = next;
        if (undo != null) {
            undo.add(new Links(copy, copy.edges, copy.items, copy.isEditable));
        }
        boolean mayEdit = copy.isEditable && !copy.needsWhole && Array.getLength(copy.items) >= LEAST_EDITED;
        if (copy.entry == null) {
            writeType();
        } else if (!(mayEdit && writeEdits())) {
            writeWhole();
        }
        copy.edits = null;
        copy.isDirty = false;
        copy.needsWhole = false;
        // If another thread changed a cell between its two readings, the text may have either value. No record equals this.
        if (copy.hasChangedCell()) {
            copy.text = new byte[0];
        }
    }

    private void start() {
        edges.clear();
        cells.clear();
        weight = 1;
        hasUnsteady = false;
        needsText = false;
    }

    private void writeType() throws ReflectiveOperationException {
        start();
        JsonWriter entry = describe(copy.shape, copy.shape.statics);
        byte[] text = entry.raw(shadow.alwaysListed.contains(copy) ? ",\"always\":true}" : "}").toBytes();
        if (!Arrays.equals(text, copy.text)) {
            types.add(text);
            copy.text = copy.shape.statics.isEmpty() ? null : text;
            copy.edges = edges.toArray(Copy.NONE);
            shadow.noteWritten(copy, weight);
        }
    }

    private void writeWhole() throws ReflectiveOperationException {
        start();
        edges.addAll(listTypes(copy.shape));
        edgesBeforeItems = edges.size();
        needsText = !copy.shape.loaders.isEmpty();
        copy.items = null;
        copy.form = null;
        copy.buckets = null;
        copy.iterations = 0;
        int beforeComma = out.size();
        int from = out.item(written).size();
        object(copy.object, copy.shape, copy.entry.id, walker.tracksChanges() ? out.startDigest() : out);
        if (walker.tracksChanges()) {
            walker.shadows.observe(copy.object, copy.entry, out.endDigest(), number, shadow);
        }
        byte[] text = needsText ? out.bytesFrom(from) : null;
        if (text != null && Arrays.equals(text, copy.text)) {
            out.truncate(beforeComma);
            return;
        }
        written++;
        if (copy.items instanceof Object[] items) {
            shadow.immutables.addAll(items, 0, items.length);
        }
        for (Cell cell : cells) {
            shadow.immutables.add(cell.content());
        }
        copy.text = text;
        copy.cells = cells.isEmpty() ? List.of() : List.copyOf(cells);
        copy.isEditable = copy.items != null && !hasUnsteady && !needsText;
        copy.edges = (copy.isEditable ? edges.subList(0, edgesBeforeItems) : edges).toArray(Copy.NONE);
        shadow.noteWritten(copy, weight);
    }

    /** False, with nothing written, if a new value is one that edits cannot keep track of. */
    private boolean writeEdits() throws ReflectiveOperationException {
        Edits edits = copy.form == null ? Edits.inPlace(copy.items, Copy.cloneOf(copy.object), 1)
                : copy.edits == null ? new Edits(copy.items, List.of()) : copy.edits;
        start();
        edges.addAll(listTypes(copy.shape));
        int beforeComma = out.size();
        startObject(copy.shape, copy.entry.id, out.item(written));
        fields(copy.object, copy.shape, copy.shape.fields, out);
        long newWeight = weight + Array.getLength(edits.items());
        out.raw(",\"edits\":[");
        for (int i = 0; i < edits.all().size(); i++) {
            edit(edits.all().get(i), edits.items(), copy.form == Content.Form.MAP ? 2 : 1, out.item(i));
        }
        out.raw("]}");
        if (hasUnsteady) {
            out.truncate(beforeComma);
            return false;
        }
        written++;
        for (Edit edit : edits.all()) {
            if (edits.items() instanceof Object[] items) {
                shadow.immutables.addAll(items, edit.start(), edit.end());
            }
        }
        copy.items = edits.items();
        copy.edges = edges.subList(0, edgesBeforeItems).toArray(Copy.NONE);
        shadow.noteWritten(copy, newWeight);
        if (walker.tracksChanges()) {
            walker.shadows.observeEdit(copy.object, copy.entry, number, shadow);
        }
        return true;
    }

    private void edit(Edit edit, Object items, int width, JsonWriter text) throws ReflectiveOperationException {
        text.raw('[').number(edit.from() / width).raw(',').number((edit.to() - edit.from()) / width).raw(",[");
        for (int i = edit.start(); i < edit.end(); i += width) {
            text.item(i - edit.start());
            if (width == 1) {
                value(Array.get(items, i), text);
            } else {
                value(Array.get(items, i), text.raw('['));
                value(Array.get(items, i + 1), text.raw(','));
                text.raw(']');
            }
        }
        text.raw("]]");
    }

    @Override
    Ids.Entry reach(Object object) {
        Copy reached = shadow.copies.get(object);
        if (reached == null) {
            reached = shadow.add(object, walker.ids.of(object), walker.shape(object.getClass()));
            isAbandoned |= !moment.avoided.isEmpty() && moment.avoided.contains(object);
        }
        edges.add(reached);
        return reached.entry;
    }

    @Override
    void meetUnsteady(Object value) {
        hasUnsteady = true;
        Cell cell = Cell.of(value);
        if (cell != null) {
            cells.add(cell);
        } else {
            needsText |= !Scalars.isFixedHolder(value.getClass());
        }
    }

    @Override
    void fields(Object object, Shape shape, Shape.Fields fields, JsonWriter text) throws ReflectiveOperationException {
        shadow.place(copy, fields == null || fields.all().length == 0 ? null : fields.columns());
        super.fields(object, shape, fields, text);
        edgesBeforeItems = edges.size();
    }

    @Override
    Object readField(Object object, Shape.Fields fields, int index) throws ReflectiveOperationException {
        Object value = super.readField(object, fields, index);
        fields.columns().store(copy.rows, copy.row, index, value);
        if (!fields.all()[index].getType().isPrimitive()) {
            shadow.immutables.add(value);
        }
        return value;
    }

    @Override
    Object readArray(Object array) {
        copy.items = Copy.cloneOf(array);
        return copy.items;
    }

    @Override
    Content readContent(Object container) {
        Content content = super.readContent(container);
        if (content.isRead()) {
            copy.items = content.items().toArray();
            copy.form = content.form();
        } else {
            needsText |= !walker.containers.isNeverRead(container.getClass());
        }
        return content;
    }
}
