package lastreader;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.util.ClassUtil;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds what a topic's values are decoded into, from the settings and the classes seen so far. */
final class Types {
    private static final String AVRO_GENERATED = "org.apache.avro.specific.SpecificRecord";
    private static final String AVRO_GENERIC = "org.apache.avro.generic.GenericContainer";
    private static final String PROTOBUF = "com.google.protobuf.MessageLite";

    private final Settings settings;
    private final ClassLoader loader;

    Types(Settings settings, ClassLoader loader) {
        this.settings = settings;
        this.loader = loader;
    }

    /** Empty while nothing is known. */
    Optional<Usage> usage(String topic, Set<Class<?>> seen) throws ReflectiveOperationException {
        Optional<String> schema = settings.text("avro.schema", topic);
        List<String> named = settings.list("type", topic);
        boolean isStated = schema.isPresent() || !named.isEmpty();
        if (seen.isEmpty() && !isStated && !settings.decodesIntoSpringTypes()) {
            return Optional.empty();
        }
        Set<Class<?>> classes = new HashSet<>(seen);
        if (isStated) {
            classes.removeIf(type -> isRaw(type) || schema.isPresent() && inherits(type, AVRO_GENERIC));
        }
        List<String> expected = isStated ? named : settings.springTypes();
        for (String name : expected) {
            classes.add(Class.forName(name, false, loader));
        }
        if (classes.isEmpty() && schema.isEmpty()) {
            return Optional.empty();
        }
        ObjectMapper mapper = mapper();
        Usage found = Usage.collect((usage, depth) -> {
            schema.ifPresent(text -> AvroWalker.walkReaderSchema(text, usage, depth));
            for (Class<?> type : classes) {
                if (inherits(type, AVRO_GENERATED)) {
                    AvroWalker.walkGeneratedClass(type, usage, depth);
                } else if (isRaw(type) || inherits(type, PROTOBUF)) {
                    usage.read("");
                } else {
                    new JacksonWalker(mapper, usage).walk(type, depth);
                }
            }
        });
        // Spring takes each message's class from a header. Any other deserializer shows it by giving a second class.
        boolean mayVary = settings.decodesWithSpring() || classes.size() > 1;
        found.isPartial = mayVary && !isStated && expected.isEmpty() && !found.reads.contains("*");
        return Optional.of(found);
    }

    private ObjectMapper mapper() throws ReflectiveOperationException {
        Object given = settings.mapper();
        if (given instanceof String name) {
            given = Class.forName(name.strip(), true, loader);
        }
        if (given instanceof Class<?> supplier) {
            given = ((Supplier<?>) supplier.getConstructor().newInstance()).get();
        }
        if (given != null) {
            return ((ObjectMapper) given).copy();
        }
        // The application's mapper may fill private fields, so they count. Spring Kafka's ignores unknown keys.
        return new ObjectMapper()
                .registerModules(ObjectMapper.findModules(loader))
                .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
                .configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, !settings.decodesWithSpring());
    }

    /** Text, bytes and generic containers, which the application decodes further by itself. */
    private static boolean isRaw(Class<?> type) {
        return type == byte[].class
                || Map.class.isAssignableFrom(type)
                || Collection.class.isAssignableFrom(type)
                || JsonNode.class.isAssignableFrom(type)
                || List.of("java.", "org.apache.kafka.", "tools.jackson.", "com.google.gson.", "org.json.").stream()
                        .anyMatch(type.getName()::startsWith)
                || inherits(type, AVRO_GENERIC) && !inherits(type, AVRO_GENERATED);
    }

    private static boolean inherits(Class<?> type, String name) {
        return ClassUtil.findRawSuperTypes(type, null, true).stream()
                .anyMatch(parent -> parent.getName().equals(name));
    }
}
