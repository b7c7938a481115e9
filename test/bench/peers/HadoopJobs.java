import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** Arguments: -Dname=value... program output input... */
public final class HadoopJobs {
  public static void main(String[] commandLine) throws Exception {
    GenericOptionsParser parser = new GenericOptionsParser(commandLine);
    String[] args = parser.getRemainingArgs();
    Job job = Job.getInstance(parser.getConfiguration());
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    switch (args[0]) {
      case "wordcount" -> sum(job, Words.class, IntSumReducer.class, IntWritable.class);
      case "wordcount-hashmap" -> sum(job, WordsInHashMap.class, IntSumReducer.class, IntWritable.class);
      case "revenue" -> sum(job, Revenue.class, DoubleSum.class, DoubleWritable.class);
      case "sort" -> {
        job.setInputFormatClass(KeyValueTextInputFormat.class);
        job.setPartitionerClass(ByRange.class);
      }
      case "join" -> {
        job.setMapperClass(Tag.class);
        job.setReducerClass(Join.class);
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    for (int i = 2; i < args.length; i++) FileInputFormat.addInputPath(job, new Path(args[i]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }

  @SuppressWarnings("rawtypes")
  static void sum(Job job, Class<? extends Mapper> mapper, Class<? extends Reducer> adder, Class<?> value) {
    job.setMapperClass(mapper);
    job.setCombinerClass(adder);
    job.setReducerClass(adder);
    job.setOutputValueClass(value);
  }

  static class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    final Text word = new Text();
    final IntWritable one = new IntWritable(1);

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      for (String text : Lines.words(line.toString())) {
        word.set(text);
        context.write(word, one);
      }
    }
  }

  static class WordsInHashMap extends Mapper<LongWritable, Text, Text, IntWritable> {
    final Map<String, int[]> counts = new HashMap<>(1 << 20);

    @Override
    protected void map(LongWritable offset, Text line, Context context) {
      for (String word : Lines.words(line.toString())) counts.computeIfAbsent(word, unseen -> new int[1])[0]++;
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      for (var entry : counts.entrySet()) context.write(new Text(entry.getKey()), new IntWritable(entry.getValue()[0]));
    }
  }

  static class Revenue extends Mapper<LongWritable, Text, Text, DoubleWritable> {
    final Text prefix = new Text();
    final DoubleWritable revenue = new DoubleWritable();

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      if (offset.get() == 0) return; // The header.
      Lines.Pair pair = Lines.prefixAndRevenue(line.toString());
      prefix.set(pair.key());
      revenue.set(Double.parseDouble(pair.value()));
      context.write(prefix, revenue);
    }
  }

  static class DoubleSum extends Reducer<Text, DoubleWritable, Text, DoubleWritable> {
    final DoubleWritable total = new DoubleWritable();

    @Override
    protected void reduce(Text key, Iterable<DoubleWritable> values, Context context)
        throws IOException, InterruptedException {
      total.set(0);
      for (DoubleWritable value : values) total.set(total.get() + value.get());
      context.write(key, total);
    }
  }

  static class ByRange extends Partitioner<Text, Text> {
    @Override
    public int getPartition(Text key, Text value, int partitions) {
      return Lines.rangeOf(key.getBytes()[0], partitions);
    }
  }

  static class Tag extends Mapper<LongWritable, Text, Text, Text> {
    final Text id = new Text();
    final Text tagged = new Text();
    boolean isUsers;

    @Override
    protected void setup(Context context) {
      isUsers = ((FileSplit) context.getInputSplit()).getPath().getName().startsWith("users");
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      if (offset.get() == 0) return; // The header.
      Lines.Pair pair = isUsers ? Lines.user(line.toString()) : Lines.order(line.toString());
      id.set(pair.key());
      tagged.set((isUsers ? "U" : "O") + pair.value());
      context.write(id, tagged);
    }
  }

  /** Values come in no order, so the orders wait in a list. */
  static class Join extends Reducer<Text, Text, Text, Text> {
    final Text joined = new Text();
    final List<String> orders = new ArrayList<>();

    @Override
    protected void reduce(Text id, Iterable<Text> values, Context context) throws IOException, InterruptedException {
      String name = null;
      orders.clear();
      for (Text value : values) {
        String text = value.toString();
        if (text.charAt(0) == 'U') name = text.substring(1);
        else orders.add(text.substring(1));
      }
      if (name == null) return;
      for (String order : orders) {
        joined.set(name + '\t' + order);
        context.write(id, joined);
      }
    }
  }
}
