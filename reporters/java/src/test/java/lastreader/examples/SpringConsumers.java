package lastreader.examples;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;
import org.springframework.kafka.listener.adapter.HandlerAdapter;
import org.springframework.kafka.listener.adapter.RecordMessagingMessageListenerAdapter;
import org.springframework.kafka.support.converter.StringJsonMessageConverter;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.kafka.support.serializer.JsonDeserializer;
import org.springframework.messaging.handler.annotation.support.DefaultMessageHandlerMethodFactory;

/** Runs a Spring Kafka listener in each usual set-up, in the groups PREFIX + SETUP. Arguments: BROKERS TOPIC PREFIX. */
public final class SpringConsumers {
    public record Order(long id, long amount) {}

    private final String brokers;
    private final String topic;
    private final String prefix;

    private SpringConsumers(String brokers, String topic, String prefix) {
        this.brokers = brokers;
        this.topic = topic;
        this.prefix = prefix;
    }

    public static void main(String[] arguments) throws NoSuchMethodException {
        SpringConsumers consumers = new SpringConsumers(arguments[0], arguments[1], arguments[2]);
        String decoder = "value.deserializer";
        String type = JsonDeserializer.VALUE_DEFAULT_TYPE;
        String delegate = ErrorHandlingDeserializer.VALUE_DESERIALIZER_CLASS;
        consumers.start("json", null, Map.of(decoder, JsonDeserializer.class, type, Order.class));
        consumers.start(
                "guarded",
                null,
                Map.of(decoder, ErrorHandlingDeserializer.class, delegate, JsonDeserializer.class, type, Order.class));
        consumers.start(
                "headers", null, Map.of(decoder, JsonDeserializer.class, JsonDeserializer.TRUSTED_PACKAGES, "*"));
        consumers.start("instance", new ErrorHandlingDeserializer<>(new JsonDeserializer<>(Order.class)), Map.of());
        consumers.start("converter", null, Map.of(decoder, StringDeserializer.class, type, Order.class));
        consumers.start("named", null, Map.of(decoder, StringDeserializer.class, "lastreader.type", Order.class));
    }

    public void handle(Order order) {
        System.out.println(order.amount());
    }

    private <V> void start(String setUp, Deserializer<V> values, Map<String, ?> settings) throws NoSuchMethodException {
        Map<String, Object> properties = new HashMap<>(settings);
        properties.put("bootstrap.servers", brokers);
        properties.put("group.id", prefix + setUp);
        properties.put("auto.offset.reset", "earliest");
        properties.put("interceptor.classes", "lastreader.UsageInterceptor");

        var method = SpringConsumers.class.getMethod("handle", Order.class);
        var handlers = new DefaultMessageHandlerMethodFactory();
        handlers.afterPropertiesSet();
        var listener = new RecordMessagingMessageListenerAdapter<String, V>(this, method);
        listener.setHandlerMethod(new HandlerAdapter(handlers.createInvocableHandlerMethod(this, method)));
        if (StringDeserializer.class.equals(settings.get("value.deserializer"))) {
            listener.setMessageConverter(new StringJsonMessageConverter());
        }
        ContainerProperties container = new ContainerProperties(topic);
        container.setMessageListener(listener);
        var factory = new DefaultKafkaConsumerFactory<>(properties, new StringDeserializer(), values);
        new KafkaMessageListenerContainer<>(factory, container).start();
    }
}
