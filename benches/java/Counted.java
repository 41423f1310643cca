/** A monitor round one counter. */
final class Counted {
    long count;

    synchronized void bump() {
        count++;
    }

    static Counted[] many(int count) {
        Counted[] all = new Counted[count];
        java.util.Arrays.setAll(all, index -> new Counted());
        return all;
    }
}
