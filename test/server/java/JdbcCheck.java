import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.PGConnection;

/** Keys and filters through JDBC, for test_jdbc.py. Usage: JdbcCheck URL... */
public final class JdbcCheck {
  /** A parameter that is sent with no type. */
  private record Untyped(String text) {}

  private static final UUID SEVEN = new UUID(0, 7);

  private final Connection db;

  private JdbcCheck(Connection db) {
    this.db = db;
  }

  private static void assertEqual(Object expected, Object actual, String label) {
    if (!Objects.deepEquals(expected, actual)) {
      throw new AssertionError(
          label + ": " + Arrays.deepToString(new Object[] {expected, actual}));
    }
  }

  /** Runs a statement, and returns its first row if it has a result. */
  private ResultSet execute(String sql, Object... parameters) throws SQLException {
    PreparedStatement statement = db.prepareStatement(sql);
    for (int i = 0; i < parameters.length; i++) {
      if (parameters[i] instanceof Untyped untyped) {
        statement.setObject(i + 1, untyped.text(), Types.OTHER);
      } else {
        statement.setObject(i + 1, parameters[i]);
      }
    }
    if (statement.execute()) {
      statement.getResultSet().next();
    }
    return statement.getResultSet();
  }

  private void checkKey(String sqlKey, Object present, Object absent) throws SQLException {
    ResultSet row = execute("SELECT ARRAY[f @> ?, ? <@ f, bf_contains(f, ?), bf_add(f, ?) = f]"
        + " FROM (SELECT bf_agg(" + sqlKey + ") AS f) built", present, absent, null, present);
    assertEqual(new Boolean[] {true, false, null, true}, row.getArray(1).getArray(), sqlKey);
  }

  private void checkKeys() throws SQLException {
    checkKey("42::bigint", 42, 43L);
    checkKey("42", new BigDecimal("42.0"), (short) 43);
    checkKey("42", "42", new Untyped("43"));
    checkKey("1.5::real", 1.5, 2.5f);
    checkKey("'Zo\u00eb'::text", new Untyped("Zo\u00eb"), "Zoe");
    checkKey("'\\x00ff'::bytea", new byte[] {0, -1}, new byte[] {0});
    checkKey("'" + SEVEN + "'::uuid", SEVEN, new UUID(0, 8).toString());
    checkKey("date '2024-05-01'", LocalDate.of(2024, 5, 1), LocalDate.of(2024, 5, 2));
    checkKey("timestamptz '2024-05-01 00:00Z'",
        OffsetDateTime.parse("2024-05-01T02:00+02:00"), OffsetDateTime.parse("2024-05-01T02:00Z"));
  }

  private void checkArray(String sqlKey, Object presentThenAbsent) throws SQLException {
    ResultSet row = execute("SELECT bf_contains_each(bf_agg(" + sqlKey + "), ?)", presentThenAbsent);
    assertEqual(new Boolean[] {true, false}, row.getArray(1).getArray(), sqlKey);
  }

  private void checkArrays() throws SQLException {
    checkArray("42", new long[] {42, 43});
    checkArray("42::bigint", new int[] {42, 43});
    checkArray("42", new Untyped("{42,43}"));
    checkArray("'a'::text", new String[] {"a", "b"});
    checkArray("'" + SEVEN + "'::uuid",
        db.createArrayOf("uuid", new UUID[] {SEVEN, new UUID(0, 8)}));
  }

  private void checkUntypedDate() throws SQLException {
    java.sql.Date day = java.sql.Date.valueOf("2024-05-01");
    String probe = "SELECT bf_agg(date '2024-05-01') @> ?";
    assertEqual(true, execute(probe + "::date", day).getBoolean(1), "a date with a cast");
    try {
      execute(probe, day);
      throw new AssertionError("a date with no type was accepted");
    } catch (SQLException error) {
      assertEqual("42804", error.getSQLState(), error.getMessage());
    }
  }

  private void checkFilters(boolean binary) throws SQLException, IOException {
    execute("CREATE TEMP TABLE filters AS"
        + " SELECT bf_agg(n, 50000) AS f FROM generate_series(1, 50000) n");
    ResultSet row = execute("SELECT f::bytea, f FROM filters");
    byte[] bytes = row.getBytes(1);
    String text = "\\x" + HexFormat.of().formatHex(bytes);
    assertEqual(binary ? bytes : text, binary ? row.getBytes(2) : row.getString(2),
        "with no cast");

    assertEqual(true, execute("SELECT ?::bloomfilter @> ?", bytes, 7).getBoolean(1),
        "sent as bytes");
    assertEqual(true, execute("SELECT ?::bloomfilter @> ?", text, 7).getBoolean(1),
        "sent as a string");
    execute("INSERT INTO filters VALUES (?), (?)", bytes, new Untyped(text));

    var copier = db.unwrap(PGConnection.class).getCopyAPI();
    var copied = new ByteArrayOutputStream();
    copier.copyOut("COPY filters TO STDOUT (FORMAT binary)", copied);
    copier.copyIn(
        "COPY filters FROM STDIN (FORMAT binary)", new ByteArrayInputStream(copied.toByteArray()));
    assertEqual("6 1",
        execute("SELECT count(*) || ' ' || count(DISTINCT f) FROM filters").getString(1),
        "rows and distinct filters");
  }

  public static void main(String[] urls) throws SQLException, IOException {
    for (String url : urls) {
      try (Connection db = DriverManager.getConnection(url)) {
        var check = new JdbcCheck(db);
        check.checkKeys();
        check.checkArrays();
        check.checkUntypedDate();
        check.checkFilters(url.contains("binaryTransferEnable"));
        System.out.println("ok");
      }
    }
  }
}
