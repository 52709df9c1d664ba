package embee.walk;

import java.util.List;

/** What a collection holds, or why that is not known. A map's items are its keys and values in turn. */
record Content(Form form, List<Object> items) {
    enum Form { LIST, SET, MAP, UNKNOWN, DAMAGED }

    /** A framework would load it on demand. */
    static final Content UNKNOWN = new Content(Form.UNKNOWN, List.of());
    /** Only the program's code could tell. The items are somewhere behind the collection's fields. */
    static final Content OPAQUE = new Content(Form.UNKNOWN, List.of());
    /** It was changing, or its own iterator failed. */
    static final Content DAMAGED = new Content(Form.DAMAGED, List.of());

    boolean isRead() {
        return form != Form.UNKNOWN && form != Form.DAMAGED;
    }
}
