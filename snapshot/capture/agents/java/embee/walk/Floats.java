package embee.walk;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/**
 * Writes a binary float as the shortest decimal that reads back as it, as other languages do. {@code Double.toString}
 * does not always: before JDK 19 it gives 1.9999999999999998E23 for 2e23, and it still gives 4.9E-324 for 5e-324.
 */
final class Floats {
    private static final boolean JDK_IS_SHORTEST = Runtime.version().feature() >= 19;
    /** No two decimals of at most so many digits are the same normal double, or the same normal float. */
    private static final int DOUBLE_DIGITS = 15;
    private static final int FLOAT_DIGITS = 6;

    private Floats() {}

    /** Takes a {@code Double} or a {@code Float}. */
    static JsonWriter write(Number value, JsonWriter out) {
        double number = value.doubleValue();
        if (!Double.isFinite(number)) {
            return out.raw("{\"float\":").string(Double.isNaN(number) ? "nan" : number > 0 ? "inf" : "-inf").raw('}');
        }
        boolean isFloat = value instanceof Float;
        boolean isNormal = number == 0 || Math.abs(number) >= (isFloat ? Float.MIN_NORMAL : Double.MIN_NORMAL);
        int safeDigits = isFloat ? FLOAT_DIGITS : DOUBLE_DIGITS;
        String text = value.toString();
        if (isNormal && (JDK_IS_SHORTEST || digits(text) <= safeDigits)) {
            return out.raw(text);
        }
        return out.raw(shortest(number, isFloat, isNormal ? safeDigits : 1));
    }

    private static int digits(String text) {
        int digits = 0;
        for (int i = 0; i < text.length() && text.charAt(i) != 'E'; i++) {
            digits += text.charAt(i) >= (digits == 0 ? '1' : '0') ? 1 : 0;
        }
        return digits;
    }

    private static String shortest(double number, boolean isFloat, int leastDigits) {
        BigDecimal exact = new BigDecimal(number);
        for (int digits = leastDigits; ; digits++) {
            // Above a power of two the floats lie twice as far apart, so the farther neighbour may fit where the nearer does not.
            for (RoundingMode mode : new RoundingMode[] {RoundingMode.HALF_EVEN, RoundingMode.UP}) {
                String text = exact.round(new MathContext(digits, mode)).stripTrailingZeros().toString();
                if ((isFloat ? Float.parseFloat(text) : Double.parseDouble(text)) == number) {
                    return text;
                }
            }
        }
    }
}
