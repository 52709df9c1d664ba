package embee.rewrite;

/** The kinds of value that a variable can hold, with what the instructions and the verifier call them. */
enum Primitive {
    INT('I', "int", "Integer", 0, 1),
    LONG('J', "long", "Long", 1, 4),
    FLOAT('F', "float", "Float", 2, 2),
    DOUBLE('D', "double", "Double", 3, 3),
    REFERENCE('L', null, null, 4, 7),
    BOOLEAN('Z', "boolean", "Boolean", 0, 1),
    BYTE('B', "byte", "Byte", 0, 1),
    CHAR('C', "char", "Character", 0, 1),
    SHORT('S', "short", "Short", 0, 1);

    final char letter;
    final String keyword;
    final String box;
    final int load;
    final int verifierTag;

    /** The first five come in the order of the load and store instructions. */
    Primitive(char letter, String keyword, String box, int instructionOrder, int verifierTag) {
        this.letter = letter;
        this.keyword = keyword;
        this.box = "java/lang/" + box;
        this.load = Opcodes.ILOAD + instructionOrder;
        this.verifierTag = verifierTag;
    }

    static Primitive of(String descriptor) {
        for (Primitive kind : values()) {
            if (kind.letter == descriptor.charAt(0)) {
                return kind;
            }
        }
        return REFERENCE;
    }

    int slots() {
        return this == LONG || this == DOUBLE ? 2 : 1;
    }
}
