package lastreader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class UsageInterceptorTest {
    record Request(String path, String authorization, ObjectNode body) {}

    final BlockingQueue<Request> requests = new LinkedBlockingQueue<>();
    final UsageInterceptor interceptor = new UsageInterceptor();
    HttpServer server;

    void start(int status, Map<String, ?> settings) throws IOException {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            String authorization = exchange.getRequestHeaders().getFirst("Authorization");
            ObjectNode body = Fixtures.JSON.readValue(exchange.getRequestBody(), ObjectNode.class);
            requests.add(new Request(exchange.getRequestURI().getPath(), authorization, body));
            exchange.getResponseHeaders().add("Location", "/elsewhere");
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(("refused " + authorization).getBytes(StandardCharsets.UTF_8));
            exchange.close();
        });
        server.start();
        Map<String, Object> properties = new HashMap<>(settings);
        properties.put("group.id", "sms");
        properties.put(
                "lastreader.server", "http://127.0.0.1:" + server.getAddress().getPort() + "/");
        properties.put("lastreader.token", "secret\n");
        interceptor.configure(properties);
    }

    @AfterEach
    void stop() {
        interceptor.close();
        if (server != null) {
            server.stop(0);
        }
    }

    void consume(int partition, Object value) {
        ConsumerRecord<Object, Object> record = new ConsumerRecord<>("orders", partition, 0, null, value);
        ConsumerRecords<Object, Object> records =
                new ConsumerRecords<>(Map.of(new TopicPartition("orders", partition), List.of(record)), Map.of());
        assertSame(records, interceptor.onConsume(records));
    }

    JsonNode nextWith(String key, String json) throws InterruptedException {
        while (true) {
            ObjectNode body = requests.take().body();
            if (body.get(key).toString().equals(json)) {
                return body;
            }
        }
    }

    @TestFactory
    Stream<DynamicTest> sharedPartitions() throws IOException {
        return Fixtures.each("partitions.json", fixture -> {
            assumeTrue(fixture.expected().findValue("assigned") == null, "an interceptor sees no assignment");
            Partitions partitions = new Partitions();
            for (JsonNode step : fixture.expected()) {
                step.path("saw").forEach(partition -> partitions.saw(partition.asInt()));
                if (step.has("report")) {
                    List<String> reports = new ArrayList<>();
                    partitions.report(step.get("report").asText().equals("heartbeat"), sent -> {
                        reports.add(Fixtures.JSON.valueToTree(sent).toString());
                        return !step.has("fails");
                    });
                    JsonNode names = step.get("names");
                    assertEquals(names.isNull() ? List.of() : List.of(names.toString()), reports);
                }
            }
        });
    }

    @Test
    void reportsNewsAtOnceAndAgainOnClose() throws Exception {
        start(200, Map.of("lastreader.heartbeat", "1h", "lastreader.fallbacks", "a, \"b,c\"", "lastreader.release", 2));
        consume(3, new TypesTest.Price(1));
        Request first = requests.take();
        assertEquals("/api/v1/usage", first.path());
        assertEquals("Bearer secret", first.authorization());
        String expected =
                """
                {"group": "sms", "topic": "orders", "source": "typed", "release": "2", "partitions": [3],
                 "reads": ["net"], "requires": ["net"], "fallbacks": ["a", "\\"b,c\\""]}
                """;
        assertEquals(Fixtures.JSON.readTree(expected), first.body().without("instance"));

        consume(3, null);
        consume(3, new TypesTest.Inner("x"));
        nextWith("reads", "[\"id\",\"net\"]");
        interceptor.onCommit(Map.of(new TopicPartition("orders", 4), new OffsetAndMetadata(1)));
        nextWith("partitions", "[3,4]");
        interceptor.close();
        nextWith("partitions", "[3,4]");
    }

    @Test
    void aMisspeltTypeReadsTheWholeMessage() throws Exception {
        start(200, Map.of("lastreader.type", "no.Such"));
        consume(0, "{}");
        assertFalse(nextWith("reads", "[\"*\"]").has("requires"));
    }

    @Test
    void followsNoRedirect() throws Exception {
        start(307, Map.of("lastreader.heartbeat", "10ms"));
        consume(0, "{}");
        for (int i = 0; i < 4; i++) {
            assertEquals("/api/v1/usage", requests.take().path());
        }
    }

    @Test
    void keepsTryingWithOneWarning() throws Exception {
        PrintStream original = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, StandardCharsets.UTF_8));
        try {
            start(403, Map.of("lastreader.heartbeat", "10ms"));
            consume(0, "{}");
            for (int i = 0; i < 4; i++) {
                nextWith("partitions", "[0]");
            }
        } finally {
            System.setErr(original);
        }
        List<String> lines = log.toString(StandardCharsets.UTF_8).lines().toList();
        assertEquals(
                1,
                lines.stream()
                        .filter(line -> line.contains("403 refused Bearer [token]"))
                        .count());
    }
}
