import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/** The workloads of contended.rs and fairness.rs. */
final class Contended {
    /** Some operations on one shared lock, from and to the thread's own random state. */
    private interface Burst {
        long run(Counted lock, int count, long state);
    }

    private static final int STEPS = Integer.getInteger("steps");
    private static final int WIDE_STEPS = Integer.getInteger("wideSteps");
    private static final ThreadLocal<Counted[]> OWN = ThreadLocal.withInitial(() -> Counted.many(16));
    private static volatile long sink;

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

    static long workingIndependently(int threads, long operations) throws Exception {
        return onOneLock(threads, operations, (lock, count, seed) -> {
            long results = 0;
            for (int i = 0; i < count; i++, seed++) {
                synchronized (lock) {
                    lock.count++;
                    results += churnWide(seed, WIDE_STEPS);
                }
                results += churnWide(~seed, 2 * WIDE_STEPS);
            }
            sink = results;
            return seed;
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

    static long bank(int threads, int size, long operations) throws Exception {
        Counted[] accounts = Counted.many(size);
        long time = onOneLock(threads, operations, (done, count, state) -> {
            for (int i = 0; i < count; i++) {
                state = next(state);
                int from = pick(state, size), to = from + 1 + pick(state << 32, size - 1);
                to -= size & (size - 1 - to) >> 31;  // wraps round, with no division or branch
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

    private static long next(long state) {
        state ^= state << 13;
        state ^= state >>> 7;
        return state ^ state << 17;
    }

    static long churn(long state, int steps) {
        for (int i = 0; i < steps; i++) state = next(state);
        return state;
    }

    private static long churnWide(long seed, int steps) {
        long a = seed, b = seed + 1, c = seed + 2, d = seed + 3;
        for (int i = 0; i < steps; i++) {
            a = next(a);
            b = next(b);
            c = next(c);
            d = next(d);
        }
        return a + b + c + d;
    }
}
