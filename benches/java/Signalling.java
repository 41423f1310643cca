/** The workloads of signalling.rs. */
final class Signalling {
    private static final int ROOM = 64;

    private long count;

    static long pingPong(int cores, long operations) throws Exception {
        Signalling turn = new Signalling();
        return Crew.runOn(cores, 2, me -> {
            for (long mine = me; mine < operations; mine += 2) turn.arrive(mine, 1);
        });
    }

    static long meetings(int party, long operations) throws Exception {
        Signalling arrivals = new Signalling();
        return Crew.run(party, me -> {
            for (long meeting = 0; meeting < operations; meeting++) arrivals.arrive(meeting * party, party);
        });
    }

    static long boundedBuffer(long operations) throws Exception {
        Signalling items = new Signalling();
        return Crew.run(4, me -> {
            for (long item = me / 2; item < operations; item += 2) {
                if (me % 2 == 0) items.put();
                else items.take();
            }
        });
    }

    private synchronized void arrive(long notBefore, int party) throws InterruptedException {
        while (count < notBefore) wait();
        if (++count % party == 0) notifyAll();
    }

    private synchronized void put() throws InterruptedException {
        while (count == ROOM) wait();
        if (++count == 1) notifyAll();
    }

    private synchronized void take() throws InterruptedException {
        while (count == 0) wait();
        if (--count == ROOM - 1) notifyAll();
    }
}
