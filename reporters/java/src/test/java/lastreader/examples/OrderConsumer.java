package lastreader.examples;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Deserializer;

/** Consumes orders and reports what it reads. Usage: OrderConsumer BROKERS TOPIC GROUP old|new */
public final class OrderConsumer {
    @JsonIgnoreProperties(ignoreUnknown = true)
    record OldOrder(String id, Double amount) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    record NewOrder(String id, Money money) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Money(double value, String currency) {}

    private OrderConsumer() {}

    public static void main(String[] args) {
        Map<String, Class<?>> releases = Map.of("old", OldOrder.class, "new", NewOrder.class);
        if (args.length != 4 || !releases.containsKey(args[3])) {
            System.err.println("usage: OrderConsumer BROKERS TOPIC GROUP old|new");
            System.exit(2);
        }
        Class<?> type = releases.get(args[3]);
        Map<String, Object> properties = Map.ofEntries(
                Map.entry("bootstrap.servers", args[0]),
                Map.entry("group.id", args[2]),
                Map.entry("auto.offset.reset", "earliest"),
                Map.entry("auto.commit.interval.ms", 200),
                Map.entry("interceptor.classes", "lastreader.UsageInterceptor"),
                // Optional: with the type named, reports start before the first message.
                Map.entry("lastreader.type", type),
                Map.entry("lastreader.release", args[3]));

        CompletableFuture<Integer> status = new CompletableFuture<>();
        try (var consumer = new KafkaConsumer<>(properties, new ByteArrayDeserializer(), json(type))) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                consumer.wakeup();
                Runtime.getRuntime().halt(status.join());
            }));
            consumer.subscribe(List.of(args[1]));
            while (true) {
                consumer.poll(Duration.ofMillis(200)).forEach(record -> System.out.println(record.value()));
            }
        } catch (WakeupException stopped) {
            status.complete(0);
        } finally {
            status.complete(1);
        }
    }

    static Deserializer<Object> json(Class<?> type) {
        ObjectReader reader = new ObjectMapper().readerFor(type);
        return (topic, bytes) -> {
            try {
                return bytes == null ? null : reader.readValue(bytes);
            } catch (IOException e) {
                System.err.println("skipped a message that is not an order");
                return null;
            }
        };
    }
}
