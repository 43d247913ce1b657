package lastreader;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/** The consumer's {@code lastreader.*} properties, with the environment behind them. */
final class Settings {
    private static final String PREFIX = "lastreader.";
    private static final String SPRING = "org.springframework.kafka.support.serializer.";
    private static final Pattern LIST_ITEM = Pattern.compile("(?:[^,\"]++|\"(?:[^\"\\\\]|\\\\.)*+\")++");
    private static final Pattern DURATION = Pattern.compile("([1-9]\\d{0,8})(ms|s|m|h)");
    private static final Map<String, Long> MILLIS = Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L);

    private final Map<String, ?> properties;
    private final Map<String, String> environment;

    Settings(Map<String, ?> properties, Map<String, String> environment) {
        this.properties = new HashMap<>(properties);
        this.environment = environment;
    }

    Optional<String> group() {
        return text("group").or(() -> textOf(properties.get("group.id")));
    }

    Optional<String> text(String name) {
        return textOf(properties.get(PREFIX + name));
    }

    Optional<String> textOrEnvironment(String name) {
        return text(name).or(() -> textOf(environment.get("LASTREADER_" + name.toUpperCase(Locale.ROOT))));
    }

    /** {@code lastreader.NAME.TOPIC} comes before {@code lastreader.NAME}. */
    Optional<String> text(String name, String topic) {
        return text(name + "." + topic).or(() -> text(name));
    }

    List<String> list(String name, String topic) {
        return split(text(name, topic));
    }

    Object mapper() {
        return properties.get(PREFIX + "mapper");
    }

    Duration heartbeat() {
        String text = textOrEnvironment("heartbeat").orElse("30s");
        Matcher parts = DURATION.matcher(text);
        if (parts.matches()) {
            return Duration.ofMillis(Long.parseLong(parts.group(1)) * MILLIS.get(parts.group(2)));
        }
        LoggerFactory.getLogger(Settings.class)
                .warn("The heartbeat '{}' is not a duration such as 30s; using 30s", text);
        return Duration.ofSeconds(30);
    }

    /** Whether Spring Kafka's JSON deserializer decodes the values, or may do so inside another. */
    boolean decodesWithSpring() {
        return deserializer().startsWith(SPRING);
    }

    /** Whether {@link #springTypes} are sure to apply. Spring Boot hands them to every deserializer. */
    boolean decodesIntoSpringTypes() {
        return decodesWithSpring() && deserializer().endsWith("JsonDeserializer");
    }

    private String deserializer() {
        String outer = textOf(properties.get("value.deserializer")).orElse("");
        return outer.equals(SPRING + "ErrorHandlingDeserializer")
                ? textOf(properties.get("spring.deserializer.value.delegate.class"))
                        .orElse(outer)
                : outer;
    }

    /** The classes that Spring Kafka's JSON deserializer is told to expect. Kafka's own ignore them. */
    List<String> springTypes() {
        if (deserializer().startsWith("org.apache.kafka.")) {
            return List.of();
        }
        List<String> names = new ArrayList<>(split(textOf(properties.get("spring.json.value.default.type"))));
        for (String mapping : split(textOf(properties.get("spring.json.type.mapping")))) {
            names.add(mapping.substring(mapping.lastIndexOf(':') + 1).strip());
        }
        return names;
    }

    private static List<String> split(Optional<String> text) {
        return LIST_ITEM
                .matcher(text.orElse(""))
                .results()
                .map(MatchResult::group)
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
    }

    private static Optional<String> textOf(Object value) {
        if (value instanceof Class<?> type) {
            return Optional.of(type.getName());
        }
        if (value instanceof Collection<?> items) {
            return textOf(String.join(
                    ",", items.stream().flatMap(item -> textOf(item).stream()).toList()));
        }
        return Optional.ofNullable(value).map(given -> given.toString().strip()).filter(text -> !text.isEmpty());
    }
}
