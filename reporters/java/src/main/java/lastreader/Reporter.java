package lastreader;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/** One consumer's background thread. The consumer's own thread only notes partitions and classes. */
final class Reporter {
    private static final long GATHER_MILLIS = 200;
    private static final long RETRY_MILLIS = 5000;

    private static final class Topic {
        final Partitions partitions = new Partitions();
        final Set<Class<?>> classes = ConcurrentHashMap.newKeySet();
        Set<Class<?>> walkedClasses;
        Optional<Usage> usage;
    }

    private final String group;
    private final Settings settings;
    private final Types types;
    private final Client client;
    private final Map<String, Topic> topics = new ConcurrentHashMap<>();
    private final Semaphore news = new Semaphore(0);
    private final CountDownLatch closed = new CountDownLatch(1);
    private final Thread thread = new Thread(this::run, "lastreader-reporter");
    private String instance;

    Reporter(String group, Settings settings, ClassLoader loader) {
        this.group = group;
        this.settings = settings;
        this.types = new Types(settings, loader);
        this.client = new Client(settings);
        thread.setDaemon(true);
        thread.start();
    }

    void sawPartition(String topic, int partition) {
        if (topic(topic).partitions.saw(partition)) {
            news.release();
        }
    }

    void sawClass(String topic, Class<?> type) {
        if (topic(topic).classes.add(type)) {
            news.release();
        }
    }

    void close() {
        closed.countDown();
        news.release();
        try {
            thread.join(Client.TIMEOUT_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Topic topic(String name) {
        return topics.computeIfAbsent(name, unused -> new Topic());
    }

    private void run() {
        instance = newInstance();
        long heartbeat = settings.heartbeat().toMillis();
        long due = nowMillis() + heartbeat;
        try {
            while (true) {
                news.tryAcquire(due - nowMillis(), TimeUnit.MILLISECONDS);
                news.drainPermits();
                if (closed.getCount() == 0) {
                    report(false);
                    return;
                }
                boolean isHeartbeat = nowMillis() >= due;
                if (isHeartbeat) {
                    due = nowMillis() + heartbeat;
                }
                boolean arrived = report(isHeartbeat);
                // The pause gathers a burst of news into one report, and spares a failing service.
                long pause = Math.min(heartbeat, arrived ? GATHER_MILLIS : RETRY_MILLIS);
                if (closed.await(pause, TimeUnit.MILLISECONDS) || !arrived) {
                    news.release();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean report(boolean isHeartbeat) {
        boolean arrived = true;
        for (Map.Entry<String, Topic> entry : topics.entrySet()) {
            String name = entry.getKey();
            Topic topic = entry.getValue();
            arrived &= topic.partitions.report(isHeartbeat, partitions -> usage(name, topic)
                    .map(usage -> client.send(body(name, partitions, usage)))
                    .orElse(true));
        }
        return arrived;
    }

    private Optional<Usage> usage(String name, Topic topic) {
        Set<Class<?>> classes = Set.copyOf(topic.classes);
        if (!classes.equals(topic.walkedClasses)) {
            topic.walkedClasses = classes;
            try {
                topic.usage = types.usage(name, classes);
            } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
                LoggerFactory.getLogger(Reporter.class)
                        .warn(
                                "Could not list the fields read from {}, so the whole message counts: {}",
                                name,
                                e.toString());
                topic.usage = Optional.of(Usage.whole());
            }
        }
        return topic.usage;
    }

    private ObjectNode body(String topic, Collection<Integer> partitions, Usage usage) {
        ObjectNode body = JsonNodeFactory.instance.objectNode();
        body.put("group", group).put("topic", topic).put("instance", instance);
        body.put("source", usage.isPartial ? "traced" : "typed");
        for (String name : List.of("cluster", "release")) {
            settings.textOrEnvironment(name).ifPresent(value -> body.put(name, value));
        }
        ArrayNode numbers = body.putArray("partitions");
        partitions.forEach(numbers::add);
        putTexts(body, "reads", usage.reads);
        if (usage.showsRequires) {
            putTexts(body, "requires", usage.requires);
        }
        for (String name : List.of("fallbacks", "versions", "events")) {
            List<String> items = settings.list(name, topic);
            if (!items.isEmpty()) {
                putTexts(body, name, items);
            }
        }
        if (settings.text("strict", topic)
                .map(text -> !text.equalsIgnoreCase("false"))
                .orElse(usage.strict)) {
            body.put("strict", true);
        }
        return body;
    }

    private static void putTexts(ObjectNode body, String name, Collection<String> texts) {
        ArrayNode array = body.putArray(name);
        texts.forEach(array::add);
    }

    /** Ends in a random part, since a restarted container has the same host name and process id. */
    private static String newInstance() {
        String host;
        try {
            host = InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            host = "unknown";
        }
        return host + "-" + ProcessHandle.current().pid() + "-"
                + UUID.randomUUID().toString().substring(0, 8);
    }

    private static long nowMillis() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
