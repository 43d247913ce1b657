package lastreader;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.function.ThrowingConsumer;

final class Fixtures {
    static final ObjectMapper JSON = new ObjectMapper();

    record Case(String name, JsonNode expected) {}

    private Fixtures() {}

    static Stream<DynamicTest> each(String file, ThrowingConsumer<Case> check) throws IOException {
        return JSON.readTree(new File("../fixtures", file)).properties().stream()
                .map(entry -> DynamicTest.dynamicTest(
                        "'" + entry.getKey() + "'", () -> check.accept(new Case(entry.getKey(), entry.getValue()))));
    }

    static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }
}
