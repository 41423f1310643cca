import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/** Pinned threads that start together. They are kept from run to run, as pinning is slow. */
final class Crew {
    interface Body {
        void run(int me) throws Exception;
    }

    /** Some operations in a row, as a method of its own for the compiler. */
    interface Burst {
        void run(int count) throws Exception;
    }

    private static final int DRAW = 1024;
    private static final String[] CORES = System.getProperty("cores").split(",");
    private static final List<ExecutorService> MEMBERS = new ArrayList<>();

    static long run(int threads, Body body) throws Exception {
        return runOn(CORES.length, threads, body);
    }

    /** Returns the nanoseconds from the first start to the last end. */
    static long runOn(int cores, int threads, Body body) throws Exception {
        while (MEMBERS.size() < threads) {
            MEMBERS.add(hire(CORES[MEMBERS.size() % Math.min(cores, CORES.length)]));
        }
        CyclicBarrier barrier = new CyclicBarrier(threads);
        AtomicLong start = new AtomicLong(Long.MAX_VALUE), end = new AtomicLong(Long.MIN_VALUE);
        List<Future<?>> running = new ArrayList<>();
        for (int index = 0; index < threads; index++) {
            int me = index;
            running.add(MEMBERS.get(me).submit(() -> {
                barrier.await();
                start.accumulateAndGet(System.nanoTime(), Math::min);
                body.run(me);
                return end.accumulateAndGet(System.nanoTime(), Math::max);
            }));
        }
        for (Future<?> member : running) member.get();
        return end.get() - start.get();
    }

    /** Draws from a quota that threads may share, until it is used up. */
    static void spend(AtomicLong quota, Burst burst) throws Exception {
        for (long left; (left = quota.getAndAdd(-DRAW)) > 0; ) burst.run((int) Math.min(left, DRAW));
    }

    static long alone(long operations, Burst burst) throws Exception {
        return run(1, me -> spend(new AtomicLong(operations), burst));
    }

    private static ExecutorService hire(String core) throws Exception {
        ExecutorService member = Executors.newSingleThreadExecutor(task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            return thread;
        });
        Path self = member.submit(() -> Path.of("/proc/thread-self").toRealPath()).get();
        Process taskset = new ProcessBuilder("taskset", "-pc", core, self.getFileName().toString()).start();
        if (taskset.waitFor() != 0) throw new IllegalStateException("taskset failed");
        return member;
    }
}
