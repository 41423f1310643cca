//! Java's lazy singleton, by double-checked locking and by a benign race.
//!
//! ```java
//! class Settings {
//!     private static volatile Settings instance;
//!     private static Settings cached;
//!     final List<String> paths = load();
//!
//!     static Settings doubleChecked() {
//!         Settings seen = instance;
//!         if (seen != null) return seen;
//!         synchronized (Settings.class) {
//!             if (instance == null) instance = new Settings();
//!             return instance;
//!         }
//!     }
//!
//!     static Settings racy() {
//!         Settings seen = cached;
//!         if (seen == null) cached = seen = new Settings();
//!         return seen;
//!     }
//! }
//! ```

use std::error::Error;
use std::ptr;
use std::sync::Arc;

use jmm::{LongAdder, Monitor, Published, VolatileArc, thread};

struct Settings {
    paths: Vec<String>,
}

static LOADS: LongAdder = LongAdder::new();

impl Settings {
    fn load() -> Self {
        LOADS.add(1);
        Self { paths: vec!["lib".to_owned(), "classes".to_owned()] }
    }

    /// Loads exactly once. Other callers block meanwhile.
    fn double_checked() -> Arc<Self> {
        static INSTANCE: VolatileArc<Settings> = VolatileArc::null();
        static CLASS: Monitor<()> = Monitor::new(());

        INSTANCE.load().unwrap_or_else(|| {
            let _class = CLASS.lock();
            INSTANCE.load().unwrap_or_else(|| {
                let settings = Arc::new(Self::load());
                INSTANCE.store(Some(Arc::clone(&settings)));
                settings
            })
        })
    }

    /// Never blocks, but may load more than once. Unlike Java's, all callers get one instance.
    fn racy() -> &'static Self {
        static CACHED: Published<Settings> = Published::new();

        CACHED.get_or_publish(Self::load)
    }
}

const CALLERS: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    for caller in [(); CALLERS].map(|()| thread::spawn(Settings::double_checked)) {
        let settings = caller.join()?;
        assert!(Arc::ptr_eq(&settings, &Settings::double_checked()));
        assert_eq!(settings.paths, ["lib", "classes"]);
    }
    assert_eq!(LOADS.sum_then_reset(), 1);
    println!("double-checked: {CALLERS} callers shared one instance, from 1 load");

    for caller in [(); CALLERS].map(|()| thread::spawn(Settings::racy)) {
        let settings = caller.join()?;
        assert!(ptr::eq(settings, Settings::racy()));
        assert_eq!(settings.paths, ["lib", "classes"]);
    }
    println!("racy: {CALLERS} callers shared one instance, from {} load(s)", LOADS.sum());
    Ok(())
}

#[test]
fn every_caller_gets_the_one_whole_instance() {
    main().unwrap();
}
