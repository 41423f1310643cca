import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** The workloads of synchronisers.rs. */
final class Synchronisers {
    private static final int STEPS = Integer.getInteger("steps");
    private static volatile long sink;

    static long freePermit(long operations) throws Exception {
        Semaphore semaphore = new Semaphore(1);
        return Crew.alone(operations, count -> {
            for (int i = 0; i < count; i++) {
                semaphore.acquire();
                semaphore.release();
            }
        });
    }

    static long passPermit(long operations) throws Exception {
        Semaphore[] turns = {new Semaphore(1), new Semaphore(0)};
        return Crew.run(2, me -> {
            for (long turn = me; turn < operations; turn += 2) {
                turns[me].acquire();
                turns[1 - me].release();
            }
        });
    }

    static long sharePermits(int threads, int permits, long operations) throws Exception {
        Semaphore semaphore = new Semaphore(permits);
        AtomicLong quota = new AtomicLong(operations);
        return Crew.run(threads, me -> Crew.spend(quota, count -> {
            long state = me + 1;
            for (int i = 0; i < count; i++) {
                semaphore.acquire();
                state = Contended.churn(state, STEPS);
                semaphore.release();
                state = Contended.churn(state, 2 * STEPS);
            }
            sink = state;
        }));
    }

    static long openLatches(int threads, long operations) throws Exception {
        CountDownLatch[] latches = new CountDownLatch[Math.toIntExact(operations)];
        Arrays.setAll(latches, index -> new CountDownLatch(threads));
        return Crew.run(threads, me -> {
            for (CountDownLatch latch : latches) {
                latch.countDown();
                latch.await();
            }
        });
    }

    static long meet(int parties, long operations) throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(parties);
        return Crew.run(parties, me -> {
            for (long round = 0; round < operations; round++) barrier.await();
        });
    }
}
