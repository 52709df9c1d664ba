package embee.agent;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

/** This process's share of a run: the request, a pipe, and a range of numbers. */
public record Connection(String request, OutputStream pipe, long numberBase) {
    static final String VARIABLE = "EMBEE_CAPTURE";
    private static final long NUMBERS_PER_PROCESS = 10_000_000_000L;

    /** Null if no run is in progress, as for a process that outlived one. */
    public static Connection open() throws IOException {
        if (System.getenv(VARIABLE) == null) {
            return null;
        }
        File folder = new File(System.getenv(VARIABLE));
        long process = 0;
        while (!new File(folder, process + ".claim").mkdir()) {
            if (!folder.isDirectory()) {
                return null;
            } else if (!new File(folder, process++ + ".claim").exists()) {
                throw new IOException("cannot write to " + folder);
            }
        }
        File pipe = new File(folder, process + ".pipe");
        while (!pipe.exists()) {
            if (!folder.isDirectory()) {
                return null;
            }
            LockSupport.parkNanos(2_000_000);
        }
        try (InputStream file = new FileInputStream(new File(folder, "request.json"))) {
            String request = new String(file.readAllBytes(), StandardCharsets.UTF_8);
            // Unlike a channel, this stream is not closed when the program interrupts the thread.
            return new Connection(request, new FileOutputStream(pipe), process * NUMBERS_PER_PROCESS);
        }
    }
}
