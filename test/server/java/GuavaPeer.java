import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;

/** Guava's BloomFilter, behind the protocol of JavaPeer in test_interop.py. */
public final class GuavaPeer<T> {
  private static final HexFormat HEX = HexFormat.of();

  private final Funnel<? super T> funnel;
  private final Function<String, T> keyParser;

  private GuavaPeer(Funnel<? super T> funnel, Function<String, T> keyParser) {
    this.funnel = funnel;
    this.keyParser = keyParser;
  }

  private static GuavaPeer<?> createPeer(String encoding) {
    return switch (encoding) {
      case "integer" -> new GuavaPeer<Integer>(Funnels.integerFunnel(), Integer::valueOf);
      case "long" -> new GuavaPeer<Long>(Funnels.longFunnel(), Long::valueOf);
      case "bytes" -> new GuavaPeer<byte[]>(Funnels.byteArrayFunnel(), HEX::parseHex);
      case "string" -> new GuavaPeer<String>(
          Funnels.stringFunnel(UTF_8), hex -> new String(HEX.parseHex(hex), UTF_8));
      default -> throw new IllegalArgumentException(encoding);
    };
  }

  private BloomFilter<T> parseFilter(String hex) throws IOException {
    return BloomFilter.readFrom(new ByteArrayInputStream(HEX.parseHex(hex)), funnel);
  }

  private static String formatFilter(BloomFilter<?> filter) throws IOException {
    var output = new ByteArrayOutputStream();
    filter.writeTo(output);
    return HEX.formatHex(output.toByteArray());
  }

  private String runCommand(String command, String first, List<String> rest) throws IOException {
    if (command.equals("create")) {
      long capacity = Long.parseLong(rest.get(0));
      double rate = Double.parseDouble(rest.get(1));
      // create() has no parameter for the strategy, which is the first byte.
      return "0" + first + formatFilter(BloomFilter.create(funnel, capacity, rate)).substring(2);
    }
    BloomFilter<T> filter = parseFilter(first);
    var results = new StringBuilder();
    for (String argument : rest) {
      switch (command) {
        case "add" -> filter.put(keyParser.apply(argument));
        case "union" -> filter.putAll(parseFilter(argument));
        case "probe" -> results.append(filter.mightContain(keyParser.apply(argument)) ? 1 : 0);
        default -> throw new IllegalArgumentException(command);
      }
    }
    return command.equals("probe") ? results.toString() : formatFilter(filter);
  }

  public static void main(String[] arguments) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      List<String> fields = List.of(line.split("\t", -1));
      List<String> rest = fields.subList(3, fields.size());
      System.out.println(createPeer(fields.get(0)).runCommand(fields.get(1), fields.get(2), rest));
    }
  }
}
