use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::sync::{Arc, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock};

use crate::{Plain, both, fails, outcomes, outcomes_with, panic_with, unbounded};

static COUNT: AtomicUsize = AtomicUsize::new(5);
static LIST: Mutex<Vec<Arc<u8>>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();
static TEXT: RwLock<String> = RwLock::new(String::new());
static FIRST: OnceLock<u8> = OnceLock::new();
static ONCE: Once = Once::new();
static LAZY: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
loom::lazy_static! {
    static ref MACRO: Arc<AtomicUsize> = Arc::default();
}

/// It leaves each static changed, and one poisoned.
fn use_all() -> (u8, Vec<u8>) {
    let side = |number: u8| {
        FIRST.get_or_init(|| number);
        LIST.lock().unwrap().push(Arc::new(number));
        COUNT.fetch_add(1, Relaxed);
    };
    both(|| side(1), || side(2));
    CHANGED.notify_all();
    ONCE.call_once(|| TEXT.write().unwrap().push('a'));
    assert_eq!(*TEXT.read().unwrap(), "a");
    panic_with(TEXT.write());
    assert_eq!([&COUNT, &LAZY, &MACRO].map(|count| count.fetch_add(1, Relaxed)), [7, 0, 0]);
    (*FIRST.get().unwrap(), LIST.lock().unwrap().iter().map(|number| **number).collect())
}

#[test]
fn statics_start_afresh_on_any_number_of_cores_and_beside_another_test() {
    let expected = [(1, vec![1, 2]), (1, vec![2, 1]), (2, vec![1, 2]), (2, vec![2, 1])];
    let start = std::sync::Barrier::new(2);
    let run = |cores| {
        let mut builder = unbounded();
        builder.cores = cores;
        start.wait();
        (0..10).for_each(|_| assert_eq!(outcomes_with(&builder, use_all), expected));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| run(1));
        run(2);
    });
}

#[test]
fn a_lazy_static_is_made_once_by_either_thread() {
    loom::lazy_static! {
        pub(crate) static ref MAKER: (bool, Plain) = {
            let data = Plain::default();
            data.set(1);
            (loom::thread::current().id() == *MAIN, data)
        };
        static ref MAIN: loom::thread::ThreadId = loom::thread::current().id();
    }
    let by_main = outcomes(|| {
        _ = *MAIN;
        assert_eq!(both(|| MAKER.1.get(), || MAKER.1.get()), (1, 1));
        MAKER.0
    });
    assert_eq!(by_main, [false, true]);
}

#[test]
fn a_value_from_an_earlier_execution_is_refused() {
    static KEPT: std::sync::LazyLock<AtomicUsize> = std::sync::LazyLock::new(AtomicUsize::default);
    fails("not made in this execution", || _ = KEPT.fetch_add(loom::choose(2), Relaxed));
}
