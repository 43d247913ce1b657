package lastreader;

import java.util.HashSet;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Tracks which of a topic's partitions the next report must name. */
final class Partitions {
    /** Since the last heartbeat that arrived. */
    private Set<Integer> consumed = new HashSet<>();
    /** By the last report. */
    private Set<Integer> named = Set.of();

    /** Returns whether the service should hear of the partition at once. */
    synchronized boolean saw(int partition) {
        return consumed.add(partition) && !named.contains(partition);
    }

    /** Calls {@code send} on a heartbeat, which alone drops partitions, or else if there are any to name. */
    boolean report(boolean heartbeat, Predicate<SortedSet<Integer>> send) {
        SortedSet<Integer> names;
        synchronized (this) {
            names = new TreeSet<>(consumed);
            if (heartbeat) {
                consumed = new HashSet<>();
            } else {
                names.addAll(named);
            }
            named = names;
        }
        if (names.isEmpty() && !heartbeat || send.test(names)) {
            return true;
        }
        synchronized (this) {
            consumed.addAll(names);
        }
        return false;
    }
}
