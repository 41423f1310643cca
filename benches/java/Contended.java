import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/** The workloads of contended.rs. */
final class Contended {
    /** Some operations on one shared lock, from and to the thread's own random state. */
    private interface Burst {
        long run(Counted lock, int count, long state);
    }

    private static final int STEPS = Integer.getInteger("steps");
    private static final int ACCOUNTS = 10_000;
    private static final ThreadLocal<Counted[]> OWN = ThreadLocal.withInitial(() -> Counted.many(16));

    private static long onOneLock(int threads, long operations, Burst burst) throws Exception {
        // From the middle of many, so that it shares no cache line with the quota.
        Counted lock = Counted.many(17)[8];
        AtomicLong quota = new AtomicLong(operations);
        long time = Crew.run(threads, me -> {
            long[] state = {(me + 1) * 0x9E3779B97F4A7C15L};
            Crew.spend(quota, count -> state[0] = burst.run(lock, count, state[0]));
        });
        Bench.check(lock.count == operations);
        return time;
    }

    static long empty(int threads, long operations) throws Exception {
        return onOneLock(threads, operations, (lock, count, state) -> {
            for (int i = 0; i < count; i++) lock.bump();
            return state;
        });
    }

    static long working(int threads, long operations) throws Exception {
        return onOneLock(threads, operations, (lock, count, state) -> {
            for (int i = 0; i < count; i++) {
                synchronized (lock) {
                    state = churn(state ^ lock.count++, STEPS);
                }
                state = churn(state, 2 * STEPS);
            }
            return state;
        });
    }

    static long privateAndShared(int threads, long operations) throws Exception {
        return onOneLock(threads, operations, (shared, count, state) -> {
            Counted[] own = OWN.get();
            for (int i = 0; i < count; i++) {
                for (Counted lock : own) lock.bump();
                shared.bump();
            }
            return state;
        });
    }

    static long bank(int threads, long operations) throws Exception {
        Counted[] accounts = Counted.many(ACCOUNTS);
        long time = onOneLock(threads, operations, (done, count, state) -> {
            for (int i = 0; i < count; i++) {
                state = churn(state, 1);
                int from = pick(state, ACCOUNTS), to = (from + 1 + pick(state << 32, ACCOUNTS - 1)) % ACCOUNTS;
                Counted first = accounts[Math.min(from, to)], second = accounts[Math.max(from, to)];
                synchronized (first) {
                    synchronized (second) {
                        first.count--;
                        second.count++;
                    }
                }
            }
            synchronized (done) {
                done.count += count;
            }
            return state;
        });
        Bench.check(Arrays.stream(accounts).mapToLong(account -> account.count).sum() == 0);
        return time;
    }

    private static int pick(long state, int limit) {
        return (int) ((state >>> 32) * limit >>> 32);
    }

    private static long churn(long state, int steps) {
        for (int i = 0; i < steps; i++) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return state;
    }
}
