import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BooleanSupplier;
import java.util.function.IntUnaryOperator;

/**
 * Plays scripts on this JVM for src/jvm.rs. It first prints the JVM's name. Then, for each script:
 *
 * <pre>
 * reads    KIND THREADS MONITORS WAIT_SETS TAKER...   with the thread that takes each step
 * reads    ACTION TARGET AMOUNT,VIEW,...              a step and the views it may settle in, or "skip"
 * prints   VIEW                                       unless it was skipped; see src/view.rs
 * prints   "ended" or "stuck"                         after the last step
 * </pre>
 */
public final class Driver {
    /** Patience is counted in looks, so that it does not run out while the process is suspended. */
    private static final int LOOKS = 100_000;
    private static final long NANOS_BETWEEN_LOOKS = 50_000;
    private static final BufferedReader IN = new BufferedReader(new InputStreamReader(System.in));

    private final String kind;
    /** Plain objects, or else {@link Lock}s. */
    private final Object[] monitors;
    private final Condition[] conditions;
    private final ReadWrite readWrite = new ReadWrite();
    private final Synchronisers synchronisers;
    private final Worker[] workers;
    private final Gate[] gates;
    /** Held until the script is over. */
    private final Object lastGate = new Object();
    private volatile boolean over;

    public static void main(String[] arguments) throws IOException {
        System.out.println(System.getProperty("java.vm.name") + " " + Runtime.version());
        for (String line; (line = IN.readLine()) != null; ) {
            String[] words = line.split(" ");
            int[] numbers = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
            System.out.println(new Driver(words[0], numbers).play() ? "ended" : "stuck");
        }
    }

    private Driver(String kind, int[] numbers) {
        this.kind = kind;
        workers = new Worker[numbers[0]];
        synchronisers = new Synchronisers(Math.max(workers.length - 2, 1));
        monitors = new Object[numbers[1]];
        conditions = new Condition[hasLocks() ? numbers[2] : 0];
        gates = new Gate[numbers.length - 3];
        Arrays.setAll(monitors, index -> switch (kind) {
            case "Monitors" -> new Object();
            case "Conditions" -> new ReentrantLock();
            case "ReadWrite" -> index == 0 ? readWrite.readLock() : readWrite.writeLock();
            default -> throw new IllegalArgumentException(kind);
        });
        Arrays.setAll(conditions, index -> lockOf(index).newCondition());
        Arrays.setAll(workers, index -> new Worker());
        Arrays.setAll(gates, index -> new Gate(workers[numbers[index + 3]]));
    }

    /** Whether the script uses java.util.concurrent, and not the monitors of plain objects. */
    private boolean hasLocks() {
        return !kind.equals("Monitors");
    }

    private Lock lock(int index) {
        return (Lock) monitors[index];
    }

    private Lock lockOf(int condition) {
        return kind.equals("ReadWrite") ? readWrite.writeLock() : lock(condition * monitors.length / conditions.length);
    }

    private boolean holds(Object monitor) {
        if (monitor instanceof ReentrantLock lock) {
            return lock.isHeldByCurrentThread();
        } else if (monitor == readWrite.readLock()) {
            return readWrite.getReadHoldCount() > 0;
        } else if (monitor == readWrite.writeLock()) {
            return readWrite.isWriteLockedByCurrentThread();
        }
        return Thread.holdsLock(monitor);
    }

    private boolean play() throws IOException {
        synchronized (lastGate) {
            playUpTo(gates.length);
            over = true;
        }
        for (Worker worker : workers) {
            worker.thread.interrupt();
        }
        // Only permits or a signal end an uninterruptible wait. Such a waiter may hold an earlier lock.
        synchronisers.semaphore.release(1000);
        for (int index = conditions.length - 1; index >= 0; index--) {
            if (!watch(lockOf(index)::tryLock)) {
                return false;
            }
            conditions[index].signalAll();
            lockOf(index).unlock();
        }
        return watch(() -> Arrays.stream(workers).noneMatch(worker -> worker.thread.isAlive()));
    }

    /** Locks the gates on the way down, and opens them one by one on the way back. */
    private void playUpTo(int step) throws IOException {
        if (step == 0) {
            for (Worker worker : workers) {
                worker.thread.start();
            }
            return;
        }
        Gate gate = gates[step - 1];
        List<String> fields;
        synchronized (gate) {
            playUpTo(step - 1);
            String line = IN.readLine();
            if (line == null) {
                throw new IOException("the input ended inside a script");
            }
            if (line.equals("skip")) {
                return;
            }
            fields = List.of(line.split(","));
            String[] words = fields.get(0).split(" ");
            gate.command = new Command(words[0], Integer.parseInt(words[1]), Long.parseLong(words[2]));
        }
        System.out.println(settle(fields.subList(1, fields.size())));
    }

    private String settle(List<String> allowed) {
        String[] seen = {null};
        watch(() -> allowed.contains(seen[0] = view()) && seen[0].equals(view()));
        return seen[0];
    }

    private static boolean watch(BooleanSupplier done) {
        for (int look = 0; look < LOOKS; look++) {
            if (done.getAsBoolean()) {
                return true;
            }
            LockSupport.parkNanos(NANOS_BETWEEN_LOOKS);
        }
        return false;
    }

    private String view() {
        StringJoiner view = new StringJoiner(" ");
        for (Worker worker : workers) {
            view.add(worker.view());
        }
        return view.toString();
    }

    private record Command(String action, int target, long amount) {}

    /** The step that a worker last began and, once it has finished, what it saw of itself then. */
    private record Progress(int step, String finished) {}

    /**
     * A worker waits for its step by entering that step's gate. Any other way to block would take
     * its park permit or its interrupt flag.
     */
    private static final class Gate {
        final Worker taker;
        /** Stays null if the step is skipped. */
        Command command;

        Gate(Worker taker) {
            this.taker = taker;
        }
    }

    private final class Worker implements IntUnaryOperator {
        final Thread thread = new Thread(() -> Frame.run(this, monitors));
        private volatile Progress progress = new Progress(0, "RUNNABLE:ok:" + "0".repeat(monitors.length));
        /** How many gates it has passed. */
        private int step;

        Worker() {
            thread.setDaemon(true);
        }

        String view() {
            Progress now = progress;
            String state = state();
            boolean showsFlag = hasLocks() ? now.finished != null : !state.equals("TERMINATED");
            boolean flagged = showsFlag && thread.isInterrupted();
            return now.step + ":" + (now.finished == null ? state : now.finished) + (flagged ? "!" : "");
        }

        private String state() {
            if (readWrite.hasQueuedThread(thread)) {
                return !readWrite.isWriteLocked() && readWrite.isFirstInLine(thread) ? "NEXT_WRITER" : "BLOCKED";
            }
            boolean isQueued = Arrays.stream(monitors)
                    .anyMatch(it -> it instanceof ReentrantLock lock && lock.hasQueuedThread(thread));
            return isQueued ? "BLOCKED" : thread.getState().name();
        }

        /** Takes steps until one is for the frame to do. */
        @Override
        public int applyAsInt(int status) {
            if (progress.finished == null) {
                finish(status == Frame.DONE ? "ok" : "not-owner");
            }
            for (Command command; (command = nextCommand()) != null; ) {
                progress = new Progress(step, null);
                switch (command.action) {
                    case "end": return Frame.RETURN;
                    case "enter", "exit":
                        if (!hasLocks()) {
                            boolean enters = command.action.equals("enter");
                            return enters ? Frame.enter(command.target) : Frame.exit(command.target);
                        }
                        // Falls through.
                    default: finish(answer(command));
                }
            }
            return releaseOrReturn();
        }

        private Command nextCommand() {
            while (step < gates.length) {
                Gate gate = gates[step++];
                if (gate.taker == this) {
                    synchronized (gate) {
                        if (gate.command != null && !over) {
                            return gate.command;
                        }
                    }
                }
            }
            return null;
        }

        private int releaseOrReturn() {
            synchronized (lastGate) {
                for (int index = 0; index < monitors.length; index++) {
                    while (holds(monitors[index])) {
                        if (!hasLocks()) {
                            return Frame.exit(index);
                        }
                        lock(index).unlock();
                    }
                }
                return Frame.RETURN;
            }
        }

        private void finish(String answer) {
            StringBuilder holds = new StringBuilder();
            for (Object monitor : monitors) {
                holds.append(holds(monitor) ? '1' : '0');
            }
            progress = new Progress(step, thread.getState() + ":" + answer + ":" + holds);
        }

        private String answer(Command command) {
            try {
                return hasLocks()
                        ? actOnLock(command.action, command.target, command.amount)
                        : act(command.action, command.target, command.amount);
            } catch (IllegalMonitorStateException e) {
                return "not-owner";
            } catch (InterruptedException e) {
                return "interrupted";
            }
        }

        private String actOnLock(String action, int target, long amount) throws InterruptedException {
            switch (action) {
                case "enter" -> lock(target).lock();
                case "tryEnter" -> {
                    return String.valueOf(lock(target).tryLock());
                }
                case "enterInterruptibly" -> {
                    if (amount != 0) {
                        return String.valueOf(lock(target).tryLock(amount, TimeUnit.MILLISECONDS));
                    }
                    lock(target).lockInterruptibly();
                    return "true";
                }
                case "exit" -> lock(target).unlock();
                case "downgrade" -> {
                    readWrite.readLock().lock();
                    readWrite.writeLock().unlock();
                }
                case "relock" -> {
                    for (long count = 0; count < amount; count++) {
                        lock(target).lock();
                        lock(target).unlock();
                    }
                }
                case "wait" -> {
                    if (amount != 0) {
                        return String.valueOf(conditions[target].await(amount, TimeUnit.MILLISECONDS));
                    }
                    conditions[target].await();
                    return "true";
                }
                case "waitUninterruptibly" -> {
                    conditions[target].awaitUninterruptibly();
                    return "true";
                }
                case "notify" -> conditions[target].signal();
                case "notifyAll" -> conditions[target].signalAll();
                default -> {
                    String answer = synchronisers.call(action, target, amount);
                    return answer != null ? answer : act(action, target, amount);
                }
            }
            return "ok";
        }

        private String act(String action, int target, long amount) throws InterruptedException {
            switch (action) {
                case "relock" -> {
                    for (long count = 0; count < amount; count++) {
                        synchronized (monitors[target]) {}
                    }
                }
                case "wait" -> monitors[target].wait(amount);
                case "notify" -> monitors[target].notify();
                case "notifyAll" -> monitors[target].notifyAll();
                case "interrupt" -> workers[target].thread.interrupt();
                case "interrupted" -> {
                    return String.valueOf(Thread.interrupted());
                }
                case "park" -> {
                    if (amount == 0) {
                        LockSupport.park();
                    } else {
                        LockSupport.parkNanos(amount * 1_000_000);
                    }
                }
                case "unpark" -> LockSupport.unpark(workers[target].thread);
                case "sleep" -> {
                    return sleep(amount);
                }
                case "join" -> {
                    workers[target].thread.join(amount);
                    return String.valueOf(!workers[target].thread.isAlive());
                }
                default -> throw new IllegalArgumentException(action);
            }
            return "ok";
        }

        private String sleep(long millis) {
            long before = waitedCount();
            try {
                Thread.sleep(millis);
                return "ok";
            } catch (InterruptedException e) {
                return waitedCount() == before ? "prevented" : "interrupted";
            }
        }

        @SuppressWarnings("deprecation") // JDK 17 has no threadId.
        private long waitedCount() {
            return ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId()).getWaitedCount();
        }
    }

    /** Only a fair one promises that a new reader queues behind a waiting writer. */
    private static final class ReadWrite extends ReentrantReadWriteLock {
        ReadWrite() {
            super(true);
        }

        /** The JDK lists the newest first. If it did not, the scripts would show a difference. */
        boolean isFirstInLine(Thread thread) {
            List<Thread> queued = new ArrayList<>(getQueuedThreads());
            return !queued.isEmpty() && queued.get(queued.size() - 1) == thread;
        }
    }

    /** They start as src/script.rs says. Only a fair semaphore promises an order. */
    private static final class Synchronisers {
        /** The bits of a deed: what the barrier's action does. */
        private static final int TAKES_PERMIT = 1, RESETS = 2, FAILS = 4;

        final Semaphore semaphore = new Semaphore(1, true);
        private final CountDownLatch latch = new CountDownLatch(3);
        private final CyclicBarrier barrier;
        private final ThreadLocal<Integer> deed = new ThreadLocal<>();

        private static final class ActionFailed extends RuntimeException {}

        Synchronisers(int parties) {
            barrier = new CyclicBarrier(parties, this::runAction);
        }

        /** Returns null if the call is not one on a synchroniser. */
        String call(String action, int target, long amount) throws InterruptedException {
            Object answer = "ok";
            switch (action) {
                case "acquire" -> answer = acquire(target, amount);
                case "acquireUninterruptibly" -> semaphore.acquireUninterruptibly(target);
                case "tryAcquire" -> answer = semaphore.tryAcquire(target);
                case "release" -> semaphore.release(target);
                case "availablePermits" -> answer = semaphore.availablePermits();
                case "drainPermits" -> answer = semaphore.drainPermits();
                case "getQueueLength" -> answer = semaphore.getQueueLength();
                case "countDown" -> latch.countDown();
                case "getCount" -> answer = latch.getCount();
                case "awaitLatch" -> answer = awaitLatch(amount);
                case "awaitBarrier" -> answer = awaitBarrier(target, amount);
                case "reset" -> barrier.reset();
                case "isBroken" -> answer = barrier.isBroken();
                case "getNumberWaiting" -> answer = barrier.getNumberWaiting();
                default -> {
                    return null;
                }
            }
            return answer.toString();
        }

        private boolean acquire(int count, long millis) throws InterruptedException {
            if (millis != 0) {
                return semaphore.tryAcquire(count, millis, TimeUnit.MILLISECONDS);
            }
            semaphore.acquire(count);
            return true;
        }

        private boolean awaitLatch(long millis) throws InterruptedException {
            if (millis != 0) {
                return latch.await(millis, TimeUnit.MILLISECONDS);
            }
            latch.await();
            return true;
        }

        private Object awaitBarrier(int bits, long millis) throws InterruptedException {
            deed.set(bits);
            try {
                return millis != 0 ? barrier.await(millis, TimeUnit.MILLISECONDS) : barrier.await();
            } catch (BrokenBarrierException e) {
                return "broken";
            } catch (TimeoutException e) {
                return "timed-out";
            } catch (ActionFailed e) {
                return "action-failed";
            }
        }

        private void runAction() {
            if ((deed.get() & TAKES_PERMIT) != 0) {
                semaphore.acquireUninterruptibly();
            }
            if ((deed.get() & RESETS) != 0) {
                barrier.reset();
            }
            if ((deed.get() & FAILS) != 0) {
                throw new ActionFailed();
            }
        }
    }

    /**
     * One stack frame that enters and exits monitors in any order. The Java language cannot say
     * that, and HotSpot allows it only within a frame, so this assembles the bytecode of:
     *
     * <pre>
     * static void run(IntUnaryOperator next, Object[] monitors) {
     *     for (int status = DONE, order; (order = next.applyAsInt(status)) != RETURN; ) {
     *         status = DONE;
     *         if (order > 0) monitorenter(monitors[order - 1]);
     *         else try { monitorexit(monitors[~order]); }
     *              catch (IllegalMonitorStateException e) { status = 1; }
     *     }
     * }
     * </pre>
     */
    private static final class Frame extends ClassLoader {
        static final int DONE = 0;
        static final int RETURN = 0;
        private static final Method RUN = new Frame().define();

        static int enter(int monitor) {
            return monitor + 1;
        }

        static int exit(int monitor) {
            return ~monitor;
        }

        static void run(IntUnaryOperator next, Object[] monitors) {
            try {
                RUN.invoke(null, next, monitors);
            } catch (InvocationTargetException e) {
                // A frame that returns with monitors held throws this, and releases them as it unwinds.
                if (!(e.getCause() instanceof IllegalMonitorStateException)) {
                    throw new AssertionError(e);
                }
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }

        private Method define() {
            try {
                byte[] bytes = assemble();
                return defineClass("Unbalanced", bytes, 0, bytes.length)
                        .getMethod("run", IntUnaryOperator.class, Object[].class);
            } catch (IOException | NoSuchMethodException e) {
                throw new AssertionError(e);
            }
        }

        /** The layout is that of JVMS 4.1. */
        private static byte[] assemble() throws IOException {
            String[] texts = {
                "Unbalanced", "java/lang/Object", "java/util/function/IntUnaryOperator", // 1 to 3
                "java/lang/IllegalMonitorStateException", "applyAsInt", "(I)I", // 4 to 6
                "run", "(Ljava/util/function/IntUnaryOperator;[Ljava/lang/Object;)V", "Code", // 7 to 9
            };
            int[] code = {
                0x03,                        //  0 iconst_0
                0x2a, 0x5f,                  //  1 aload_0, swap
                0xb9, 0, 15, 2, 0,           //  3 invokeinterface applyAsInt
                0x3d, 0x1c, 0x9a, 0, 4,      //  8 istore_2, iload_2, ifne 14
                0xb1,                        // 13 return
                0x1c, 0x9b, 0, 12,           // 14 iload_2, iflt 27
                0x2b, 0x1c, 0x04, 0x64,      // 18 aload_1, iload_2, iconst_1, isub
                0x32, 0xc2, 0xa7, -1, -24,   // 22 aaload, monitorenter, goto 0
                0x2b, 0x1c, 0x02, 0x82,      // 27 aload_1, iload_2, iconst_m1, ixor
                0x32, 0xc3, 0xa7, -1, -33,   // 31 aaload, monitorexit, goto 0
                0x57, 0x04, 0xa7, -1, -37,   // 36 pop, iconst_1, goto 1
            };
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            shorts(out, 0xcafe, 0xbabe, 0, 49, 16); // A version that needs no stack maps; 15 constants.
            for (String text : texts) {
                out.writeByte(1);
                out.writeUTF(text);
            }
            // 10 to 13 are the classes named by 1 to 4, 14 is a name and type, and 15 is applyAsInt.
            for (int[] constant : new int[][] {{7, 1}, {7, 2}, {7, 3}, {7, 4}, {12, 5, 6}, {11, 12, 14}}) {
                out.writeByte(constant[0]);
                shorts(out, Arrays.copyOfRange(constant, 1, constant.length));
            }
            shorts(out, 0x21, 10, 11, 0, 0, 1); // A public class with no interface or field, and a method.
            shorts(out, 0x09, 7, 8, 1); // It is public and static, and has one attribute.
            shorts(out, 9, 0, code.length + 20, 3, 3, 0, code.length); // Code; 3 stack slots, 3 locals.
            for (int octet : code) {
                out.writeByte(octet);
            }
            shorts(out, 1, 27, 36, 36, 13); // One handler, at 36, for the exit.
            shorts(out, 0, 0); // Neither the code nor the class has attributes.
            return bytes.toByteArray();
        }

        private static void shorts(DataOutputStream out, int... values) throws IOException {
            for (int value : values) {
                out.writeShort(value);
            }
        }
    }
}
