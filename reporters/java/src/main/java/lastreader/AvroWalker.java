package lastreader;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.Set;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificData;

/** Walks a reader schema. Avro is optional, so no other class may name its types. */
final class AvroWalker {
    private final Usage usage;
    private final boolean listsReads;
    private final Set<String> open = new HashSet<>();

    private AvroWalker(Usage usage, boolean listsReads) {
        this.usage = usage;
        this.listsReads = listsReads;
        usage.showsRequires = true;
    }

    /** Takes the schema's JSON, or the name of a file that holds it. */
    static void walkReaderSchema(String setting, Usage usage, int depth) {
        try {
            Schema.Parser parser = new Schema.Parser();
            boolean isJson = setting.startsWith("{") || setting.startsWith("[");
            new AvroWalker(usage, true)
                    .walk(isJson ? parser.parse(setting) : parser.parse(new File(setting)), "", depth);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A generated class has every field of its schema, used or not. */
    static void walkGeneratedClass(Class<?> type, Usage usage, int depth) {
        usage.read("");
        new AvroWalker(usage, false).walk(new SpecificData(type.getClassLoader()).getSchema(type), "", depth);
    }

    private void walk(Schema schema, String path, int depth) {
        if (usage.isFull()) {
            return;
        }
        if (depth == 0) {
            read(path);
            return;
        }
        switch (schema.getType()) {
            case NULL -> {}
            case UNION -> schema.getTypes().forEach(branch -> walk(branch, path, depth));
            case ARRAY -> walk(schema.getElementType(), path + "[]", depth - 1);
            case MAP -> walk(schema.getValueType(), Usage.anyChild(path), depth - 1);
            case RECORD -> fields(schema, path, depth);
            default -> read(path);
        }
    }

    private void fields(Schema schema, String path, int depth) {
        if (schema.getFields().isEmpty() || !open.add(schema.getFullName())) {
            read(path);
            return;
        }
        for (Schema.Field field : schema.getFields()) {
            Set<String> names = new HashSet<>(field.aliases());
            names.add(field.name());
            for (String name : names) {
                // An alias is the writer's name for the field, so its removal breaks the reader too.
                if (!field.hasDefaultValue()) {
                    usage.require(Usage.child(path, name));
                }
                walk(field.schema(), Usage.child(path, name), depth - 1);
            }
        }
        open.remove(schema.getFullName());
    }

    private void read(String path) {
        if (listsReads) {
            usage.read(path);
        }
    }
}
