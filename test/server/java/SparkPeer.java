import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.List;
import org.apache.spark.util.sketch.BloomFilter;
import org.apache.spark.util.sketch.IncompatibleMergeException;

/** Spark's BloomFilter, behind the protocol of JavaPeer in test_interop.py. */
public final class SparkPeer {
  private static final HexFormat HEX = HexFormat.of();

  private SparkPeer() {}

  private static Object parseKey(String encoding, String text) {
    return switch (encoding) {
      case "integer" -> Integer.valueOf(text);
      case "long" -> Long.valueOf(text);
      case "bytes" -> HEX.parseHex(text);
      case "string" -> new String(HEX.parseHex(text), UTF_8);
      default -> throw new IllegalArgumentException(encoding);
    };
  }

  private static String formatFilter(BloomFilter filter) throws IOException {
    var output = new ByteArrayOutputStream();
    filter.writeTo(output);
    return HEX.formatHex(output.toByteArray());
  }

  private static String runCommand(String encoding, String command, String first, List<String> rest)
      throws IOException, IncompatibleMergeException {
    if (command.equals("create")) {
      long capacity = Long.parseLong(rest.get(0));
      long bitCount = BloomFilter.optimalNumOfBits(capacity, Double.parseDouble(rest.get(1)));
      return formatFilter(
          BloomFilter.create(BloomFilter.Version.valueOf("V" + first), capacity, bitCount, 0));
    }
    BloomFilter filter = BloomFilter.readFrom(HEX.parseHex(first));
    var results = new StringBuilder();
    for (String argument : rest) {
      switch (command) {
        case "add" -> filter.put(parseKey(encoding, argument));
        case "union" -> filter.mergeInPlace(BloomFilter.readFrom(HEX.parseHex(argument)));
        case "probe" -> results.append(filter.mightContain(parseKey(encoding, argument)) ? 1 : 0);
        default -> throw new IllegalArgumentException(command);
      }
    }
    return command.equals("probe") ? results.toString() : formatFilter(filter);
  }

  public static void main(String[] arguments) throws IOException, IncompatibleMergeException {
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      List<String> fields = List.of(line.split("\t", -1));
      List<String> rest = fields.subList(3, fields.size());
      System.out.println(runCommand(fields.get(0), fields.get(1), fields.get(2), rest));
    }
  }
}
