import org.apache.spark.Partitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Arguments: program output input... Settings come as system properties. */
public final class SparkJobs {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName(args[0]))) {
      int partitions = spark.defaultParallelism();
      JavaRDD<String> lines = spark.textFile(args[2]);
      JavaPairRDD<String, ?> result = switch (args[0]) {
        case "wordcount" -> lines
            .flatMap(line -> Lines.words(line).iterator())
            .mapToPair(word -> new Tuple2<>(word, 1))
            .reduceByKey(Integer::sum);
        case "sort" -> lines
            .mapToPair(line -> new Tuple2<>(line.substring(0, 10), line.substring(11)))
            .repartitionAndSortWithinPartitions(new ByRange(partitions));
        case "revenue" -> lines
            .filter(Lines::isRow)
            .mapToPair(line -> tuple(Lines.prefixAndRevenue(line)))
            .mapValues(Double::parseDouble)
            .reduceByKey(Double::sum);
        case "join" -> lines
            .filter(Lines::isRow)
            .mapToPair(line -> tuple(Lines.user(line)))
            .join(spark.textFile(args[3]).filter(Lines::isRow).mapToPair(line -> tuple(Lines.order(line))))
            .mapValues(both -> both._1() + '\t' + both._2());
        default -> throw new IllegalArgumentException(args[0]);
      };
      result.map(pair -> pair._1() + '\t' + pair._2()).saveAsTextFile(args[1]);
    }
  }

  static Tuple2<String, String> tuple(Lines.Pair pair) {
    return new Tuple2<>(pair.key(), pair.value());
  }

  static final class ByRange extends Partitioner {
    final int partitions;

    ByRange(int partitions) {
      this.partitions = partitions;
    }

    @Override
    public int numPartitions() {
      return partitions;
    }

    @Override
    public int getPartition(Object key) {
      return Lines.rangeOf(((String) key).charAt(0), partitions);
    }
  }
}
