import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicLong;

/** The workloads of uncontended.rs. */
final class Uncontended {
    private static final int BATCH = 8192;
    private static volatile Counted[] batch;

    static long relock(long operations) throws Exception {
        Counted lock = new Counted();
        long time = Crew.alone(operations, count -> {
            for (int i = 0; i < count; i++) lock.bump();
        });
        Bench.check(lock.count == operations);
        return time;
    }

    static long relockInMethod(long operations) throws Exception {
        Counted lock = new Counted();
        long time = Crew.alone(operations, count -> {
            for (int i = 0; i < count; i++) lock.bumpInCall();
        });
        Bench.check(lock.count == operations);
        return time;
    }

    static long nestedPair(long operations) throws Exception {
        Counted outer = new Counted(), inner = new Counted();
        long time = Crew.alone(operations, count -> {
            for (int i = 0; i < count; i++) {
                synchronized (outer) {
                    inner.bump();
                }
            }
        });
        Bench.check(inner.count == operations);
        return time;
    }

    static long nested(boolean same, long operations) throws Exception {
        Counted inner = new Counted();
        Counted outer = same ? inner : new Counted(), middle = same ? inner : new Counted();
        long time = Crew.alone(operations, count -> {
            for (int i = 0; i < count; i++) {
                synchronized (outer) {
                    synchronized (middle) {
                        inner.bump();
                    }
                }
            }
        });
        Bench.check(inner.count == operations);
        return time;
    }

    /** The threads in turn lock each object of a new batch. */
    static long inTurns(int threads, int times, long operations) throws Exception {
        long perBatch = (long) threads * times * BATCH, batches = (operations + perBatch - 1) / perBatch;
        CyclicBarrier turn = new CyclicBarrier(threads);
        AtomicLong spent = new AtomicLong();
        Crew.run(threads, me -> {
            for (long step = 0; step < threads * batches; step++) {
                if (step % threads == me) {
                    if (me == 0) batch = Counted.many(BATCH);
                    spent.addAndGet(lockEach(batch, times));
                }
                turn.await();
            }
        });
        Bench.check(batch[0].count == (long) threads * times);
        return (long) ((double) spent.get() * operations / (batches * perBatch));
    }

    private static long lockEach(Counted[] locks, int times) {
        long start = System.nanoTime();
        for (Counted lock : locks) {
            for (int i = 0; i < times; i++) lock.bump();
        }
        return System.nanoTime() - start;
    }
}
