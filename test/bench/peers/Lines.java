import java.util.ArrayList;
import java.util.List;

/** The parsing that the Hadoop and Spark programs share, with indexOf. No wanted cell is quoted or follows one that is. */
final class Lines {
  record Pair(String key, String value) {}

  /** Every row begins with a digit, and no header does. */
  static boolean isRow(String line) {
    return Character.isDigit(line.charAt(0));
  }

  static List<String> words(String line) {
    List<String> words = new ArrayList<>(16);
    for (int start = 0; start < line.length(); ) {
      int end = line.indexOf(' ', start);
      if (end < 0) end = line.length();
      if (end > start) words.add(line.substring(start, end));
      start = end + 1;
    }
    return words;
  }

  static Pair prefixAndRevenue(String line) {
    int afterAddress = line.indexOf(',');
    int afterDate = line.indexOf(',', line.indexOf(',', afterAddress + 1) + 1);
    String revenue = line.substring(afterDate + 1, line.indexOf(',', afterDate + 1));
    return new Pair(line.substring(0, Math.min(8, afterAddress)), revenue);
  }

  static Pair user(String line) {
    int first = line.indexOf(',');
    return new Pair(line.substring(0, first), line.substring(first + 1, line.indexOf(',', first + 1)));
  }

  static Pair order(String line) {
    int first = line.indexOf(',');
    int second = line.indexOf(',', first + 1);
    return new Pair(line.substring(first + 1, second), line.substring(0, first) + '\t' + line.substring(second + 1));
  }

  /** Sort keys are uniform over the 94 characters from '!' to '~'. */
  static int rangeOf(int firstCharacter, int partitions) {
    return (firstCharacter - '!') * partitions / 94;
  }
}
