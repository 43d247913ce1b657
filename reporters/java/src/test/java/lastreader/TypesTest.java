package lastreader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;

class TypesTest {
    @JsonIgnoreProperties(ignoreUnknown = true)
    interface Lenient {}

    record Money(@JsonProperty(required = true) double value, @JsonProperty(required = true) String currency)
            implements Lenient {}

    record Price(@JsonProperty(required = true) double net) implements Lenient {}

    record Item(@JsonProperty(required = true) String sku, int quantity) implements Lenient {}

    record Order(
            @JsonProperty(required = true) String id,
            @JsonProperty(value = "placed_at", required = true) Instant placedAt,
            @JsonProperty(required = true) Money money,
            @JsonProperty(required = true) List<Item> items,
            Map<String, Price> prices,
            Map<String, String> labels,
            List<String> tags,
            String note,
            @JsonIgnore String skipped)
            implements Lenient {}

    record Comment(@JsonProperty(required = true) String text, Comment parent, List<Comment> replies)
            implements Lenient {}

    record Repeated(Money net, AtomicReference<Money> gross) implements Lenient {}

    record Custom(String inner) {
        @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
        static Custom of(JsonNode node) {
            return new Custom(node.toString());
        }
    }

    record Opaque(Object id, JsonNode extra, Custom custom) implements Lenient {}

    record OddKeys(
            @JsonProperty("a.b") Price a,
            @JsonProperty("$") int b,
            @JsonProperty("*") int c,
            @JsonProperty("unit price") int d,
            @JsonProperty("größe") int e)
            implements Lenient {}

    record Aliases(@JsonProperty(required = true) @JsonAlias("amount") double total) implements Lenient {}

    record Inner(String id) {}

    record Strict(Inner inner) implements Lenient {}

    static final Map<String, Class<?>> FIXTURE_TYPES = Map.of(
            "order", Order.class,
            "recursive", Comment.class,
            "repeated", Repeated.class,
            "opaque", Opaque.class,
            "generic", HashMap.class,
            "array", Money[].class,
            "odd_keys", OddKeys.class,
            "aliases", Aliases.class,
            "strict", Strict.class);

    static Usage usage(Map<String, ?> properties, Class<?>... seen) throws ReflectiveOperationException {
        return new Types(new Settings(properties, Map.of()), TypesTest.class.getClassLoader())
                .usage("orders", Set.of(seen))
                .orElseThrow();
    }

    static Set<String> reads(Class<?> type) throws ReflectiveOperationException {
        return usage(Map.of(), type).reads;
    }

    @TestFactory
    Stream<DynamicTest> sharedTypes() throws IOException {
        return Fixtures.each("types.json", fixture -> {
            Usage usage = usage(Map.of(), FIXTURE_TYPES.get(fixture.name()));
            assertEquals(Fixtures.texts(fixture.expected().get("reads")), List.copyOf(usage.reads));
            assertEquals(Fixtures.texts(fixture.expected().path("requires")), List.copyOf(usage.requires));
            assertEquals(fixture.expected().has("requires"), usage.showsRequires);
            assertEquals(fixture.expected().has("strict"), usage.strict);
        });
    }

    @TestFactory
    Stream<DynamicTest> sharedKeys() throws IOException {
        return Fixtures.each(
                "keys.json", fixture -> assertEquals(fixture.expected().asText(), Usage.child("", fixture.name())));
    }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "type")
    @JsonSubTypes({@JsonSubTypes.Type(Created.class), @JsonSubTypes.Type(Refunded.class)})
    interface Event {}

    record Created(Price price) implements Event {}

    record Refunded(double amount) implements Event {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.CLASS)
    record Anything(String id) {}

    @Test
    void oneSubtypeStandsForAllOfThem() throws Exception {
        assertEquals(Set.of("type", "price.net", "amount"), reads(Created.class));
        assertEquals(Set.of("type", "price.net", "amount"), reads(Event.class));
        assertTrue(reads(Anything.class).contains("*"));
    }

    static class Flat {
        @JsonUnwrapped
        public Money money;

        private String hidden;
    }

    static class Open {
        public String id;

        @JsonAnySetter
        void other(String key, Object value) {}
    }

    @JsonDeserialize(builder = Built.Builder.class)
    static class Built {
        static class Builder {
            public Builder withAmount(double amount) {
                return this;
            }

            public Built build() {
                return new Built();
            }
        }
    }

    @Test
    void followsUnwrappingAnySettersAndBuilders() throws Exception {
        assertEquals(Set.of("value", "currency", "hidden"), reads(Flat.class));
        assertEquals(Set.of("*", "id"), reads(Open.class));
        assertEquals(Set.of("amount"), reads(Built.class));
    }

    record Camel(String orderId) {}

    @Test
    void usesTheApplicationsMapper() throws Exception {
        ObjectMapper mapper = new ObjectMapper().setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE);
        assertEquals(Set.of("order_id"), usage(Map.of("lastreader.mapper", mapper), Camel.class).reads);
    }

    @Test
    void textIsReadWholeUnlessItsTypeIsNamed() throws Exception {
        assertEquals(Set.of("*"), reads(String.class));
        assertEquals(Set.of("*"), reads(byte[].class));
        Map<String, ?> named = Map.of("lastreader.type", Inner.class, "lastreader.type.orders", Price.class.getName());
        assertEquals(Set.of("net"), usage(named, String.class).reads);
    }

    @Test
    void knowsSpringsTypesBeforeTheyArrive() throws Exception {
        Usage usage = usage(Map.of(
                "value.deserializer",
                "org.springframework.kafka.support.serializer.JsonDeserializer",
                "spring.json.type.mapping",
                "a:" + Inner.class.getName() + ", b:" + Camel.class.getName()));
        assertEquals(Set.of("id", "orderId"), usage.reads);
        assertFalse(usage.strict);
    }

    @Test
    void springsTypesSayNothingOfAnotherDeserializer() throws Exception {
        Map<String, ?> properties = Map.of(
                "value.deserializer",
                ErrorHandlingDeserializer.class,
                ErrorHandlingDeserializer.VALUE_DESERIALIZER_CLASS,
                StringDeserializer.class,
                "spring.json.value.default.type",
                Inner.class);
        Types types = new Types(new Settings(properties, Map.of()), getClass().getClassLoader());
        assertTrue(types.usage("orders", Set.of()).isEmpty());
        assertEquals(Set.of("*"), usage(properties, String.class).reads);
    }

    @Test
    void aSecondUnnamedClassShowsThatThereMayBeMore() throws Exception {
        assertFalse(usage(Map.of(), Inner.class).isPartial);
        assertTrue(usage(Map.of(), Inner.class, Camel.class).isPartial);
        assertFalse(usage(Map.of("lastreader.type", Inner.class), Inner.class, Camel.class).isPartial);
    }

    static final String AVRO =
            """
            {"type": "record", "name": "Order", "namespace": "shop", "fields": [
              {"name": "total", "type": "double", "aliases": ["amount"]},
              {"name": "parent", "type": ["null", "Order"], "default": null},
              {"name": "items", "default": [], "type": {"type": "array", "items":
                {"type": "record", "name": "Item", "fields": [{"name": "sku", "type": "string"}]}}}]}
            """;

    public abstract static class Generated implements SpecificRecord {
        public static final Schema SCHEMA$ = new Schema.Parser().parse(AVRO);
    }

    @Test
    void avroListsFieldsOnlyForAReaderSchema() throws Exception {
        Usage reader = usage(Map.of("lastreader.avro.schema", AVRO), GenericData.Record.class);
        assertEquals(Set.of("total", "amount", "parent", "items[].sku"), reader.reads);
        assertEquals(Set.of("total", "amount", "items[].sku"), reader.requires);

        Usage generated = usage(Map.of(), Generated.class);
        assertEquals(Set.of("*"), generated.reads);
        assertEquals(reader.requires, generated.requires);
        assertEquals(Set.of("*"), reads(GenericData.Record.class));
    }

    record Wide<T>(T a, T b, T c, T d, T e, T f, T g) {}

    record Huge(Wide<Wide<Wide<Wide<Wide<String>>>>> root) {}

    @Test
    void aHugeTypeIsCutAtASmallerDepth() throws Exception {
        Set<String> reads = reads(Huge.class);
        assertEquals(7 * 7 * 7, reads.size());
        assertTrue(reads.contains("root.g.g.g"));
    }
}
