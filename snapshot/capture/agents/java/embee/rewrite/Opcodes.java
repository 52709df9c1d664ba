package embee.rewrite;

/** The instructions that the rewriter reads or writes. */
final class Opcodes {
    static final int ACONST_NULL = 1;
    static final int SIPUSH = 17;
    static final int LDC_W = 19;
    static final int ILOAD = 21;
    static final int ALOAD = 25;
    static final int ISTORE = 54;
    static final int ASTORE = 58;
    static final int ISTORE_0 = 59;
    static final int ASTORE_3 = 78;
    static final int AASTORE = 83;
    static final int POP = 87;
    static final int DUP = 89;
    static final int DUP2 = 92;
    static final int IINC = 132;
    static final int TABLESWITCH = 170;
    static final int LOOKUPSWITCH = 171;
    static final int GETFIELD = 180;
    static final int INVOKEVIRTUAL = 182;
    static final int INVOKESPECIAL = 183;
    static final int INVOKESTATIC = 184;
    static final int INVOKEDYNAMIC = 186;
    static final int NEW = 187;
    static final int ANEWARRAY = 189;
    static final int ATHROW = 191;
    static final int WIDE = 196;

    /** A digit for each opcode from 0, sixteen to a group; 0 where the length varies. */
    private static final String LENGTHS = "1111111111111111" + "2323322222111111" + "1111111111111111"
            + "1111112222211111" + "1111111111111111" + "1111111111111111" + "1111111111111111"
            + "1111111111111111" + "1111311111111111" + "1111111113333333" + "3333333332001111"
            + "1133333335532311" + "3311043355";

    private Opcodes() {}

    static int fixedLength(int opcode) {
        return LENGTHS.charAt(opcode) - '0';
    }

    /** The conditional jumps, {@code goto} and {@code jsr}. */
    static boolean isShortJump(int opcode) {
        return opcode >= 153 && opcode <= 168 || opcode == 198 || opcode == 199;
    }

    static boolean isLongJump(int opcode) {
        return opcode == 200 || opcode == 201;
    }

    static boolean isSwitch(int opcode) {
        return opcode == TABLESWITCH || opcode == LOOKUPSWITCH;
    }

    /** The stores into arrays, {@code putstatic}, {@code putfield} and the calls. */
    static boolean mayWrite(int opcode) {
        return opcode >= 79 && opcode <= 86 || opcode == 179 || opcode >= 181 && opcode <= INVOKEDYNAMIC;
    }

    static boolean isReturn(int opcode) {
        return opcode >= 172 && opcode <= 177;
    }
}
