/** A monitor round one counter. */
final class Counted {
    long count;

    synchronized void bump() {
        count++;
    }

    /** The JVM is started with an option that keeps this from being inlined. */
    synchronized void bumpInCall() {
        count++;
    }

    static Counted[] many(int count) {
        Counted[] all = new Counted[count];
        java.util.Arrays.setAll(all, index -> new Counted());
        return all;
    }
}
