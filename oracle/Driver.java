import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntUnaryOperator;

/**
 * Plays scripts on this JVM for src/jvm.rs. It first prints the JVM's name. Then, for each script:
 *
 * <pre>
 * reads    THREADS MONITORS TAKER...        the thread that takes each step
 * reads    ACTION TARGET AMOUNT,VIEW,...    a step and the views it may settle in, or "skip"
 * prints   VIEW                             unless it was skipped; see src/view.rs
 * prints   "ended" or "stuck"               after the last step
 * </pre>
 */
public final class Driver {
    /** Patience is counted in looks, so that it does not run out while the process is suspended. */
    private static final int LOOKS = 100_000;
    private static final long NANOS_BETWEEN_LOOKS = 50_000;
    private static final BufferedReader IN = new BufferedReader(new InputStreamReader(System.in));

    private final Object[] monitors;
    private final Worker[] workers;
    private final Gate[] gates;
    /** Held until the script is over. */
    private final Object lastGate = new Object();
    private volatile boolean over;

    public static void main(String[] arguments) throws IOException {
        System.out.println(System.getProperty("java.vm.name") + " " + Runtime.version());
        for (String line; (line = IN.readLine()) != null; ) {
            int[] numbers = Arrays.stream(line.split(" ")).mapToInt(Integer::parseInt).toArray();
            System.out.println(new Driver(numbers).play() ? "ended" : "stuck");
        }
    }

    private Driver(int[] numbers) {
        workers = new Worker[numbers[0]];
        monitors = new Object[numbers[1]];
        gates = new Gate[numbers.length - 2];
        Arrays.setAll(monitors, index -> new Object());
        Arrays.setAll(workers, index -> new Worker());
        Arrays.setAll(gates, index -> new Gate(workers[numbers[index + 2]]));
    }

    private boolean play() throws IOException {
        synchronized (lastGate) {
            playUpTo(gates.length);
            over = true;
        }
        for (Worker worker : workers) {
            worker.thread.interrupt();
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
            Thread.State state = thread.getState();
            boolean flagged = thread.isInterrupted() && state != Thread.State.TERMINATED;
            return now.step + ":" + (now.finished == null ? state : now.finished) + (flagged ? "!" : "");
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
                    case "enter": return Frame.enter(command.target);
                    case "exit": return Frame.exit(command.target);
                    case "end": return Frame.RETURN;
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
                    if (Thread.holdsLock(monitors[index])) {
                        return Frame.exit(index);
                    }
                }
                return Frame.RETURN;
            }
        }

        private void finish(String answer) {
            StringBuilder holds = new StringBuilder();
            for (Object monitor : monitors) {
                holds.append(Thread.holdsLock(monitor) ? '1' : '0');
            }
            progress = new Progress(step, thread.getState() + ":" + answer + ":" + holds);
        }

        private String answer(Command command) {
            try {
                return act(command.action, command.target, command.amount);
            } catch (IllegalMonitorStateException e) {
                return "not-owner";
            } catch (InterruptedException e) {
                return "interrupted";
            }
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
                case "sleep" -> Thread.sleep(amount);
                case "join" -> {
                    workers[target].thread.join(amount);
                    return String.valueOf(!workers[target].thread.isAlive());
                }
                default -> throw new IllegalArgumentException(action);
            }
            return "ok";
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
