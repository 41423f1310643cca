import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** The workloads of queues.rs. The items are all one object, so that nothing is allocated. */
final class Queues {
    private final ArrayDeque<Object> items = new ArrayDeque<>();
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition[] conditions = {lock.newCondition(), lock.newCondition()};

    static long run(boolean onConditions, int threads, int room, long operations) throws Exception {
        Queues queue = new Queues();
        AtomicLong steps = new AtomicLong();
        int pairs = threads / 2;
        long time = Crew.run(threads, me -> {
            long count = 0;
            for (long item = me % pairs; item < operations; item += pairs, count++) {
                if (onConditions) queue.stepOnConditions(me / pairs, room);
                else queue.step(me / pairs, room);
            }
            steps.addAndGet(count);
        });
        Bench.check(queue.items.isEmpty() && steps.get() == 2 * operations);
        return time;
    }

    private boolean blocks(int side, int room) {
        return items.size() == (side == 0 ? room : 0);
    }

    private void change(int side) {
        if (side == 0) items.addLast(this);
        else items.removeFirst();
    }

    private synchronized void step(int side, int room) throws InterruptedException {
        while (blocks(side, room)) wait();
        change(side);
        notifyAll();
    }

    private void stepOnConditions(int side, int room) throws InterruptedException {
        lock.lock();
        try {
            while (blocks(side, room)) conditions[side].await();
            change(side);
            conditions[1 - side].signal();
        } finally {
            lock.unlock();
        }
    }
}
