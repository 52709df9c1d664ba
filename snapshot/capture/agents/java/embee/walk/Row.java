package embee.walk;

/** An object whose fields may be kept in {@link Rows}. */
abstract class Row {
    final Object object;
    /** Null while it is in no table. */
    Rows rows;
    int row;

    Row(Object object) {
        this.object = object;
    }
}
