import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.BloomFilter;
import com.google.common.hash.Funnel;
import com.google.common.hash.Funnels;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.stream.Stream;

/**
 * Runs Guava on keys that are in memory. Usage: GuavaBench long|string COUNT
 *
 * <p>It reads COUNT keys, a line each. Then it answers each command with a line: "build" makes a
 * filter of the keys at 1%, and "present" and "absent" probe it for those or for as many others.
 */
public final class GuavaBench {
  private GuavaBench() {}

  private static <T> BloomFilter<T> buildFilter(Funnel<? super T> funnel, List<T> keys) {
    BloomFilter<T> filter = BloomFilter.create(funnel, keys.size(), 0.01);
    for (T key : keys) {
      filter.put(key);
    }
    return filter;
  }

  private static <T> int countFound(BloomFilter<T> filter, List<T> keys) {
    int found = 0;
    for (T key : keys) {
      found += filter.mightContain(key) ? 1 : 0;
    }
    return found;
  }

  private static <T> void runCommands(
      BufferedReader input, Funnel<? super T> funnel, List<T> keys, List<T> absent)
      throws IOException {
    BloomFilter<T> filter = buildFilter(funnel, keys);
    for (String command; (command = input.readLine()) != null; ) {
      if (command.equals("build")) {
        System.out.println(buildFilter(funnel, keys).expectedFpp());
      } else {
        System.out.println(countFound(filter, command.equals("present") ? keys : absent));
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Stream<String> lines = input.lines().limit(Long.parseLong(arguments[1]));
    if (arguments[0].equals("long")) {
      List<Long> keys = lines.map(Long::valueOf).toList();
      runCommands(input, Funnels.longFunnel(), keys, keys.stream().map(key -> -key).toList());
    } else {
      List<String> keys = lines.toList();
      List<String> absent = keys.stream().map(key -> key + "?").toList();
      runCommands(input, Funnels.stringFunnel(UTF_8), keys, absent);
    }
  }
}
