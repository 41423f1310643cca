import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** The workloads of counters.rs. */
final class Counters {
    private static volatile long sink;

    static long count(int threads, long operations) throws Exception {
        LongAdder adder = new LongAdder();
        long time = Crew.run(threads, me -> Crew.spend(new AtomicLong(operations), count -> {
            for (int i = 0; i < count; i++) adder.add(1);
        }));
        Bench.check(adder.sum() == threads * operations);
        return time;
    }

    static long load(long operations) throws Exception {
        AtomicLong variable = new AtomicLong();
        return Crew.alone(operations, count -> {
            long sum = 0;
            for (int i = 0; i < count; i++) sum += variable.get();
            sink = sum;
        });
    }

    static long store(long operations) throws Exception {
        AtomicLong stored = new AtomicLong(), loaded = new AtomicLong();
        return Crew.alone(operations, count -> {
            long sum = 0;
            for (int i = 0; i < count; i++) {
                stored.set(i);
                sum += loaded.get();
            }
            Bench.check(sum == 0);
        });
    }

    static long compareAndSwap(long operations) throws Exception {
        AtomicLong variable = new AtomicLong();
        return Crew.alone(operations, count -> {
            long value = variable.get();
            for (int i = 0; i < count; i++) Bench.check(variable.compareAndSet(value, ++value));
        });
    }
}
