package lastreader;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import org.slf4j.LoggerFactory;

/** Posts reports, from one thread. */
final class Client {
    static final int TIMEOUT_MILLIS = 2000;
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(10);

    private final String url;
    private final String token;
    private Instant quietUntil = Instant.MIN;

    Client(Settings settings) {
        url = settings.textOrEnvironment("server")
                        .orElse("http://127.0.0.1:8780")
                        .replaceAll("/+$", "") + "/api/v1/usage";
        token = settings.textOrEnvironment("token").orElse("");
    }

    /** Returns whether the service took the report. */
    boolean send(JsonNode report) {
        try {
            post(report.toString().getBytes(StandardCharsets.UTF_8));
            return true;
        } catch (IOException | RuntimeException e) {
            if (Instant.now().isAfter(quietUntil)) {
                quietUntil = Instant.now().plus(WARNING_INTERVAL);
                String problem = token.isEmpty() ? e.toString() : e.toString().replace(token, "[token]");
                LoggerFactory.getLogger(Client.class).warn("Could not report usage, and will keep trying: {}", problem);
            }
            return false;
        }
    }

    private void post(byte[] body) throws IOException {
        HttpURLConnection connection =
                (HttpURLConnection) URI.create(url).toURL().openConnection();
        try {
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            connection.setInstanceFollowRedirects(false);
            connection.setDoOutput(true);
            connection.setRequestProperty("Content-Type", "application/json");
            connection.setRequestProperty("Accept", "application/json");
            if (!token.isEmpty()) {
                connection.setRequestProperty("Authorization", "Bearer " + token);
            }
            try (OutputStream out = connection.getOutputStream()) {
                out.write(body);
            }
            int status = connection.getResponseCode();
            if (status / 100 != 2) {
                InputStream error = connection.getErrorStream();
                String answer = error == null ? "" : new String(error.readNBytes(1024), StandardCharsets.UTF_8);
                throw new IOException("HTTP " + status + " " + answer);
            }
        } finally {
            connection.disconnect();
        }
    }
}
