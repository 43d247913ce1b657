package lastreader;

import com.fasterxml.jackson.databind.node.TextNode;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.ObjIntConsumer;
import java.util.regex.Pattern;

/** The paths that a consumer's types read and require. */
final class Usage {
    private static final int MAX_PATHS = 4000;
    private static final int MAX_CHARS = 100_000;
    private static final Pattern NEEDS_QUOTES =
            Pattern.compile("\\A\\$?\\z|[.\\[\\]\"*,\\\\\\p{IsWhite_Space}\\p{Cc}]");

    final SortedSet<String> reads = new TreeSet<>();
    final SortedSet<String> requires = new TreeSet<>();
    /** False while no type has shown what it requires. */
    boolean showsRequires;

    boolean strict;
    /** The types are only those that have arrived, and a rare one may not have. */
    boolean isPartial;

    private int chars;

    /** Runs a walk at ever smaller depths until its result fits in a report. A smaller depth reads more. */
    static Usage collect(ObjIntConsumer<Usage> walk) {
        for (int depth = 32; depth > 0; depth /= 2) {
            Usage usage = new Usage();
            walk.accept(usage, depth);
            if (!usage.isFull()) {
                return usage;
            }
        }
        return whole();
    }

    static Usage whole() {
        Usage usage = new Usage();
        usage.read("");
        return usage;
    }

    static String child(String path, String key) {
        return join(path, NEEDS_QUOTES.matcher(key).find() ? new TextNode(key).toString() : key);
    }

    static String anyChild(String path) {
        return join(path, "*");
    }

    private static String join(String path, String segment) {
        return path.isEmpty() ? segment : path + "." + segment;
    }

    /** Records a leaf. A collection whose elements are read whole is itself read whole. */
    void read(String path) {
        String leaf = path;
        while (leaf.endsWith("[]") || leaf.endsWith(".*")) {
            leaf = leaf.substring(0, leaf.length() - 2);
        }
        if (reads.add(leaf.isEmpty() ? "*" : leaf)) {
            chars += leaf.length();
        }
    }

    void require(String path) {
        if (requires.add(path)) {
            chars += path.length();
        }
    }

    boolean isFull() {
        return reads.size() > MAX_PATHS || requires.size() > MAX_PATHS || chars > MAX_CHARS;
    }
}
