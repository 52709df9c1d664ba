import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Random;
import java.util.TreeMap;

/** Writes a heap dump of a TreeMap that was filled in random order: {@code BigTreeMap SIZE FILE.hprof}. */
public final class BigTreeMap {
    private static final TreeMap<Integer, String> MAP = new TreeMap<>();

    private BigTreeMap() {}

    public static void main(String[] args) throws IOException {
        int size = Integer.parseInt(args[0]);
        Random random = new Random(1);
        while (MAP.size() < size) {
            int key = random.nextInt();
            MAP.put(key, "value " + key);
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[1], true);
    }
}
