import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/** Runs Hadoop Streaming once for each line of a file, whose arguments are separated by zero bytes. */
public class StreamingCases {
  public static void main(String[] args) throws Exception {
    // A small job mostly waits.
    var threads = Executors.newFixedThreadPool(6);
    var jobs = new ArrayList<Future<Integer>>();
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      jobs.add(threads.submit(() -> ToolRunner.run(new StreamJob(), line.split("\0"))));
    }
    try {
      for (var job : jobs) if (job.get() != 0) throw new IllegalStateException("A job failed.");
    } finally {
      threads.shutdownNow();
    }
    System.exit(0);
  }
}
