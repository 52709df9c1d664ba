package embee.walk;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A JSON value that embee itself wrote. An absent member reads as null, and null as an empty array. */
public final class Json {
    private final Object value;

    private Json(Object value) {
        this.value = value;
    }

    /** Throws {@link IllegalArgumentException} if the text is not JSON. */
    public static Json parse(String text) {
        try {
            return new Json(new Parser(text).value());
        } catch (IndexOutOfBoundsException cause) {
            throw new IllegalArgumentException("the JSON text ends early", cause);
        }
    }

    public Json get(String key) {
        return new Json(value instanceof Map<?, ?> members ? members.get(key) : null);
    }

    public boolean isNull() {
        return value == null;
    }

    public boolean isTrue() {
        return Boolean.TRUE.equals(value);
    }

    public String string() {
        return (String) value;
    }

    public long number(long ifNull) {
        return value == null ? ifNull : ((Number) value).longValue();
    }

    public List<Json> items() {
        List<Json> items = new ArrayList<>();
        for (Object item : value instanceof List<?> list ? list : List.of()) {
            items.add(new Json(item));
        }
        return items;
    }

    public List<String> strings() {
        List<String> strings = new ArrayList<>();
        for (Json item : items()) {
            strings.add(item.string());
        }
        return strings;
    }

    private static final class Parser {
        private final String text;
        private int at;

        Parser(String text) {
            this.text = text;
        }

        Object value() {
            if (take("{")) {
                Map<Object, Object> members = new LinkedHashMap<>();
                for (; !take("}"); take(",")) {
                    Object key = value();
                    take(":");
                    members.put(key, value());
                }
                return members;
            }
            if (take("[")) {
                List<Object> items = new ArrayList<>();
                for (; !take("]"); take(",")) {
                    items.add(value());
                }
                return items;
            }
            if (take("\"")) {
                return string();
            }
            if (take("null")) {
                return null;
            }
            return take("true") ? Boolean.TRUE : take("false") ? Boolean.FALSE : number();
        }

        private Object number() {
            int start = at;
            while (at < text.length() && "+-.eE0123456789".indexOf(text.charAt(at)) >= 0) {
                at++;
            }
            return Double.valueOf(text.substring(start, at));
        }

        private String string() {
            StringBuilder result = new StringBuilder();
            for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
                result.append(next == '\\' ? escape(text.charAt(at++)) : next);
            }
            return result.toString();
        }

        private char escape(char letter) {
            if (letter == 'u') {
                at += 4;
                return (char) Integer.parseInt(text, at - 4, at, 16);
            }
            int control = "bfnrt".indexOf(letter);
            return control < 0 ? letter : "\b\f\n\r\t".charAt(control);
        }

        private boolean take(String token) {
            while (text.charAt(at) <= ' ') {
                at++;
            }
            boolean found = text.startsWith(token, at);
            at += found ? token.length() : 0;
            return found;
        }
    }
}
