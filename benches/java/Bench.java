import java.util.Scanner;

/** Runs one workload: reads numbers of operations, and answers each with nanoseconds. */
public final class Bench {
    interface Workload {
        long run(long operations) throws Exception;
    }

    public static void main(String[] call) throws Exception {
        int n = call.length > 1 ? Integer.parseInt(call[1]) : 0;
        Workload workload = switch (call[0]) {
            case "relock" -> Uncontended::relock;
            case "relock_in_method" -> Uncontended::relockInMethod;
            case "nested_pair" -> Uncontended::nestedPair;
            case "nested" -> operations -> Uncontended.nested(false, operations);
            case "recursive" -> operations -> Uncontended.nested(true, operations);
            case "fresh" -> operations -> Uncontended.inTurns(1, 1, operations);
            case "hand_over" -> operations -> Uncontended.inTurns(2, n, operations);
            case "empty" -> operations -> Contended.empty(n, operations);
            case "working" -> operations -> Contended.working(n, operations);
            case "working_independently" -> operations -> Contended.workingIndependently(n, operations);
            case "private_and_shared" -> operations -> Contended.privateAndShared(n, operations);
            case "bank" -> operations -> Contended.bank(n, Integer.parseInt(call[2]), operations);
            case "queue", "two_conditions" ->
                operations -> Queues.run(!call[0].equals("queue"), n, Integer.parseInt(call[2]), operations);
            case "ping_pong" -> operations -> Signalling.pingPong(n, operations);
            case "bounded_buffer" -> Signalling::boundedBuffer;
            case "notify_all" -> operations -> Signalling.meetings(n + 1, operations);
            case "free_permit" -> Synchronisers::freePermit;
            case "pass_permit" -> Synchronisers::passPermit;
            case "share_permits" -> operations -> Synchronisers.sharePermits(n, Integer.parseInt(call[2]), operations);
            case "open_latches" -> operations -> Synchronisers.openLatches(n, operations);
            case "meet" -> operations -> Synchronisers.meet(n, operations);
            case "count" -> operations -> Counters.count(n, operations);
            case "load" -> Counters::load;
            case "store" -> Counters::store;
            case "compare_and_swap" -> Counters::compareAndSwap;
            default -> throw new IllegalArgumentException("no workload " + call[0]);
        };
        for (Scanner requests = new Scanner(System.in); requests.hasNextLong(); ) {
            System.out.println(workload.run(requests.nextLong()));
        }
    }

    static void check(boolean right) {
        if (!right) throw new AssertionError("the workload's result is wrong");
    }
}
