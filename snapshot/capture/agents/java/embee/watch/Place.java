package embee.watch;

import embee.walk.Moment;
import java.util.ArrayList;
import java.util.List;

/** A method or a line, with the names that its dumps give to the variables there. */
final class Place {
    private static final List<String> RESERVED = List.of("this", "result", "exception");

    private final String className;
    private final String at;
    private final List<String> names = new ArrayList<>();
    private final boolean isLine;

    private Place(String className, String at, boolean isLine) {
        this.className = className;
        this.at = at;
        this.isLine = isLine;
    }

    static Place method(String className, String method, List<String> parameters) {
        Place place = new Place(className, className + "." + method, false);
        for (String name : parameters) {
            place.names.add(RESERVED.contains(name) ? "arg" + place.names.size() : name);
        }
        return place;
    }

    static Place line(String className, String fileAndLine, List<String> variables) {
        Place place = new Place(className, fileAndLine, true);
        for (String name : variables) {
            place.names.add(place.names.contains(name) ? name + "$" + place.names.size() : name);
        }
        return place;
    }

    Moment entry(Object receiver, Object[] values) {
        Moment moment = new Moment();
        moment.className = className;
        moment.at = at;
        moment.test = Tests.current();
        moment.event = isLine ? "line" : "entry";
        moment.params = isLine ? List.of() : names;
        if (receiver != null) {
            moment.root("this", receiver);
        }
        for (int i = 0; i < values.length; i++) {
            moment.root(names.get(i), values[i]);
        }
        return moment;
    }

    /** The receiver and arguments are those of the entry, because a method may reassign its parameters. */
    Moment exit(Object receiver, Object[] arguments, boolean threw) {
        Moment moment = entry(receiver, arguments);
        moment.event = threw ? "throw" : "exit";
        return moment;
    }
}
