//! Each access mode on a `long`. After `jit_` comes the word by which `docs/jit.md` lists it.

use jmm::Volatile;
use jmm::volatile::{AccessMode, Returned};

macro_rules! probes {
    ($($symbol:ident $mode:ident,)*) => {$(
        #[unsafe(no_mangle)]
        fn $symbol(cell: &Volatile<i64>, first: i64, second: i64) -> i64 {
            let mode = AccessMode::$mode;
            match cell.access(mode, &[first, second][..mode.operands()]) {
                Ok(Returned::Value(value)) => value,
                Ok(Returned::Success(success)) => success.into(),
                Ok(Returned::Void) | Err(_) => 0,
            }
        }
    )*};
}

probes! {
    jit_get Get,
    jit_set Set,
    jit_getVolatile GetVolatile,
    jit_setVolatile SetVolatile,
    jit_getAcquire GetAcquire,
    jit_setRelease SetRelease,
    jit_getOpaque GetOpaque,
    jit_setOpaque SetOpaque,
    jit_compareAndSet CompareAndSet,
    jit_compareAndExchange CompareAndExchange,
    jit_compareAndExchangeAcquire CompareAndExchangeAcquire,
    jit_compareAndExchangeRelease CompareAndExchangeRelease,
    jit_weakCompareAndSetPlain WeakCompareAndSetPlain,
    jit_weakCompareAndSet WeakCompareAndSet,
    jit_weakCompareAndSetAcquire WeakCompareAndSetAcquire,
    jit_weakCompareAndSetRelease WeakCompareAndSetRelease,
    jit_getAndSet GetAndSet,
    jit_getAndSetAcquire GetAndSetAcquire,
    jit_getAndSetRelease GetAndSetRelease,
    jit_getAndAdd GetAndAdd,
    jit_getAndAddAcquire GetAndAddAcquire,
    jit_getAndAddRelease GetAndAddRelease,
    jit_getAndBitwiseOr GetAndBitwiseOr,
    jit_getAndBitwiseOrRelease GetAndBitwiseOrRelease,
    jit_getAndBitwiseOrAcquire GetAndBitwiseOrAcquire,
    jit_getAndBitwiseAnd GetAndBitwiseAnd,
    jit_getAndBitwiseAndRelease GetAndBitwiseAndRelease,
    jit_getAndBitwiseAndAcquire GetAndBitwiseAndAcquire,
    jit_getAndBitwiseXor GetAndBitwiseXor,
    jit_getAndBitwiseXorRelease GetAndBitwiseXorRelease,
    jit_getAndBitwiseXorAcquire GetAndBitwiseXorAcquire,
}

#[unsafe(no_mangle)]
fn jit_load_dependent(cell: &jmm::VolatilePtr<u8>) -> *mut u8 {
    cell.load_dependent()
}
