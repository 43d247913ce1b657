package lastreader.examples;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Prints the CPU seconds to consume and decode a message, without and with the reporter, one pair a line.
 * Usage: Bench BROKERS TOPIC MESSAGES PAIRS
 */
public final class Bench {
    /** Enough for the compiler to settle. */
    private static final int WARM_UP_PAIRS = 8;
    /** The process's CPU time comes in steps of 10 ms, so a round reads the topic several times. */
    private static final int PASSES = 4;

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Order(String id, OrderConsumer.Money money, List<Item> items) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Item(String sku, int quantity) {}

    private Bench() {}

    public static void main(String[] args) {
        int messages = Integer.parseInt(args[2]);
        try (var plain = consumer(args[0], args[1], "");
                var reported = consumer(args[0], args[1], "lastreader.UsageInterceptor")) {
            for (int pair = -WARM_UP_PAIRS; pair < Integer.parseInt(args[3]); pair++) {
                boolean plainFirst = pair % 2 == 0;
                double first = round(plainFirst ? plain : reported, messages);
                double second = round(plainFirst ? reported : plain, messages);
                if (pair >= 0) {
                    System.out.println(plainFirst ? first + " " + second : second + " " + first);
                }
            }
        }
    }

    private static KafkaConsumer<byte[], Object> consumer(String brokers, String topic, String interceptor) {
        Map<String, Object> properties = Map.ofEntries(
                Map.entry("bootstrap.servers", brokers),
                Map.entry("fetch.max.wait.ms", 10),
                Map.entry("interceptor.classes", interceptor),
                Map.entry("lastreader.group", "bench"));
        var consumer = new KafkaConsumer<>(properties, new ByteArrayDeserializer(), OrderConsumer.json(Order.class));
        consumer.assign(List.of(new TopicPartition(topic, 0)));
        return consumer;
    }

    private static double round(KafkaConsumer<byte[], Object> consumer, int messages) {
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        long start = system.getProcessCpuTime();
        for (int pass = 0; pass < PASSES; pass++) {
            consumer.seekToBeginning(consumer.assignment());
            int left = messages;
            while (left > 0) {
                left -= consumer.poll(Duration.ofSeconds(1)).count();
            }
        }
        return (system.getProcessCpuTime() - start) / 1e9 / PASSES / messages;
    }
}
