//! The manual: the pages of the source package's `docs` folder, and `SAFETY.md`.
//!
//! Start with [`java`] to port Java code, or with [`runtimes`] to run it. These modules exist only
//! in the documentation.

macro_rules! pages {
    ($($(#[$more:meta])* $name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        #[cfg_attr(not(doctest), doc = concat!("\n\n", include_str!("manual_links.html")))]
        $(#[$more])*
        pub mod $name {}
    )*};
}

// The code on these pages runs as doctests.
pages! {
    java: "../docs/java.md",
    runtimes: "../docs/runtimes.md",
    jit: "../docs/jit.md",
}

// Any code on these needs a model checker or another package.
#[cfg(not(doctest))]
pages! {
    cranelift: "../docs/cranelift.md",
    mmtk: "../docs/mmtk.md",
    model_checking: "../docs/model-checking.md",
    linearizability: "../docs/linearizability.md",
    loom: "../docs/loom.md",
    litmus: "../docs/litmus.md",
    #[doc = concat!("<div id=\"ratios.svg\">\n", include_str!("../docs/ratios.svg"), "</div>")]
    performance: "../docs/performance.md",
    architecture: "../docs/architecture.md",
    platforms: "../docs/platforms.md",
    safety: "../SAFETY.md",
    models: "../docs/models.md",
    testing: "../docs/testing.md",
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
