package lastreader;

import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.LoggerFactory;

/**
 * Tells a lastreader service which fields this consumer decodes. It sends names, never values.
 *
 * <p>Adopt it with {@code interceptor.classes=lastreader.UsageInterceptor}.
 */
public final class UsageInterceptor implements ConsumerInterceptor<Object, Object> {
    /** Null for a consumer with no group to report for. */
    private Reporter reporter;

    @Override
    public void configure(Map<String, ?> properties) {
        Settings settings = new Settings(properties, System.getenv());
        ClassLoader context = Thread.currentThread().getContextClassLoader();
        ClassLoader loader = context != null ? context : UsageInterceptor.class.getClassLoader();
        settings.group()
                .ifPresentOrElse(
                        group -> reporter = new Reporter(group, settings, loader),
                        () -> LoggerFactory.getLogger(UsageInterceptor.class)
                                .warn("Usage is not reported: set group.id or lastreader.group"));
    }

    @Override
    public ConsumerRecords<Object, Object> onConsume(ConsumerRecords<Object, Object> records) {
        if (reporter == null) {
            return records;
        }
        for (TopicPartition partition : records.partitions()) {
            Class<?> previous = null;
            for (ConsumerRecord<Object, Object> record : records.records(partition)) {
                Object value = record.value();
                if (value != null && value.getClass() != previous) {
                    previous = value.getClass();
                    reporter.sawClass(partition.topic(), previous);
                }
            }
            reporter.sawPartition(partition.topic(), partition.partition());
        }
        return records;
    }

    /** An interceptor cannot see the assignment, but automatic commits name all of it. */
    @Override
    public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {
        if (reporter != null) {
            offsets.keySet().forEach(partition -> reporter.sawPartition(partition.topic(), partition.partition()));
        }
    }

    /** Sends a last report, and waits for it for two seconds at most. */
    @Override
    public void close() {
        if (reporter != null) {
            reporter.close();
        }
    }
}
