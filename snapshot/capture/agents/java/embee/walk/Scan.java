package embee.walk;

/** Compares some fields of objects with their rows. */
interface Scan {
    /** The first row, from {@code row} on, that differs from its object; the number of rows if none does. */
    int nextChanged(Rows rows, int row) throws Throwable;
}
