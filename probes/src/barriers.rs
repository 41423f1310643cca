//! Each barrier. After `jit_` comes the word by which `docs/jit.md` lists it.

use jmm::{barrier, final_field};

macro_rules! probes {
    ($($symbol:ident $barrier:path,)*) => {$(
        #[unsafe(no_mangle)]
        fn $symbol() {
            $barrier();
        }
    )*};
}

probes! {
    jit_LoadLoad barrier::load_load,
    jit_LoadStore barrier::load_store,
    jit_StoreStore barrier::store_store,
    jit_StoreLoad barrier::store_load,
    jit_acquireFence barrier::acquire,
    jit_releaseFence barrier::release,
    jit_fullFence barrier::full,
    jit_freeze final_field::freeze,
}
