import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.StringJoiner;

/** Prints the rows of statements; all but the first run in transactions. Usage: Read URL STATEMENT... */
public class Read {
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0], "demo", "demo")) {
            print(connection.createStatement().executeQuery(args[1]));
            connection.setAutoCommit(false);
            if (connection.getAutoCommit()) {
                throw new SQLException("autocommit is still on");
            }
            for (int i = 2; i < args.length; i++) {
                print(connection.prepareStatement(args[i]).executeQuery());
                connection.commit();
            }
            connection.rollback();
            connection.setAutoCommit(true);
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            StringJoiner line = new StringJoiner("\t");
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                line.add(rows.getObject(i).toString());
            }
            System.out.println(line);
        }
    }
}
