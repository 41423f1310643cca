//! Implementing `WaitSafe` for a user's struct, with no `unsafe` of theirs.

/// Implements [`WaitSafe`](crate::WaitSafe) for your struct, after checking that each of its fields is.
///
/// List every field, and give those of a tuple struct any names. A generic struct lists its
/// parameters as an `impl` would. A type parameter has the bounds that you give it, or
/// `Send + Sync` if you give none.
///
/// ```
/// use std::cell::{Cell, RefCell};
///
/// struct Buffer<T> {
///     items: RefCell<Vec<T>>,
///     closed: Cell<bool>,
///     capacity: usize,
/// }
/// jmm::wait_safe!(Buffer<T> { items, closed, capacity });
///
/// struct Named<'a, T: Copy>(&'a str, Cell<T>);
/// jmm::wait_safe!(Named<'a, T: Copy + Send>(name, value));
///
/// let buffer = Buffer { items: RefCell::new(vec![1]), closed: Cell::new(false), capacity: 8 };
/// jmm::Monitor::new(buffer).lock().wait_while(|buffer| buffer.items.borrow().is_empty())?;
/// # Ok::<(), jmm::Interrupted>(())
/// ```
///
/// A field that is not safe, or is left out, does not compile:
///
/// ```compile_fail,E0277
/// struct Inbox { messages: std::sync::mpsc::Receiver<u8> }
/// jmm::wait_safe!(Inbox { messages });
/// ```
///
/// ```compile_fail
/// struct Inbox { open: bool, messages: std::sync::mpsc::Receiver<u8> }
/// jmm::wait_safe!(Inbox { open });
/// ```
///
/// ```compile_fail,E0023
/// struct Inbox(bool, std::sync::mpsc::Receiver<u8>);
/// jmm::wait_safe!(Inbox(open));
/// ```
///
/// Nor do bounds that are too weak for a field:
///
/// ```compile_fail,E0277
/// struct Shared<T>(std::cell::RefCell<T>);
/// jmm::wait_safe!(Shared<T: Send>(value));
/// ```
#[macro_export]
macro_rules! wait_safe {
    ($name:ident $fields:tt) => { $crate::__wait_safe!(@end $name [] [] $fields); };
    ($name:ident < $($rest:tt)+) => { $crate::__wait_safe!(@parameter $name [] [] $($rest)+); };
}

/// Reads the generics token by token. It gathers them in two lists: `$all` as they are declared,
/// and `$names` without their bounds.
#[doc(hidden)]
#[macro_export]
macro_rules! __wait_safe {
    // At the start of a parameter.
    (@parameter $name:ident $all:tt $names:tt > $fields:tt) => {
        $crate::__wait_safe!(@end $name $all $names $fields);
    };
    (@parameter $name:ident [$($all:tt)*] [$($names:tt)*] const $new:ident $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* const $new] [$($names)* $new] [] $($rest)+);
    };
    (@parameter $name:ident [$($all:tt)*] [$($names:tt)*] $new:lifetime $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* $new] [$($names)* $new] [] $($rest)+);
    };
    (@parameter $name:ident [$($all:tt)*] [$($names:tt)*] $new:ident : $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* $new:] [$($names)* $new] [] $($rest)+);
    };
    (@parameter $name:ident [$($all:tt)*] [$($names:tt)*] $new:ident $($rest:tt)+) => {
        $crate::__wait_safe!(
            @bounds $name [$($all)* $new: ::core::marker::Send + ::core::marker::Sync]
            [$($names)* $new] [] $($rest)+
        );
    };

    // In its bounds. The third list holds each `<` that is still open.
    (@bounds $name:ident $all:tt $names:tt [] > $fields:tt) => {
        $crate::__wait_safe!(@end $name $all $names $fields);
    };
    (@bounds $name:ident [$($all:tt)*] $names:tt [] , $($rest:tt)+) => {
        $crate::__wait_safe!(@parameter $name [$($all)*,] $names $($rest)+);
    };
    (@bounds $name:ident $all:tt $names:tt $open:tt >> $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name $all $names $open > > $($rest)+);
    };
    (@bounds $name:ident [$($all:tt)*] $names:tt [$($open:tt)*] < $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* <] $names [< $($open)*] $($rest)+);
    };
    (@bounds $name:ident [$($all:tt)*] $names:tt [< $($open:tt)*] > $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* >] $names [$($open)*] $($rest)+);
    };
    (@bounds $name:ident [$($all:tt)*] $names:tt $open:tt $token:tt $($rest:tt)+) => {
        $crate::__wait_safe!(@bounds $name [$($all)* $token] $names $open $($rest)+);
    };

    // Anyone can call these rules, so each makes the whole check itself. `every_field` has the
    // bounds of the `impl`, and a pattern with no `..`.
    (@end $name:ident [$($all:tt)*] [$($names:tt)*] { $($field:ident),* $(,)? }) => {
        const _: () = {
            // SAFETY: `every_field` compiles only if each field is `WaitSafe`.
            unsafe impl<$($all)*> $crate::WaitSafe for $name<$($names),*> {}

            #[allow(dead_code)]
            fn every_field<$($all)*>($name { $($field),* }: &$name<$($names),*>) {
                $($crate::__wait_safe!(@check $field);)*
            }
        };
    };
    (@end $name:ident [$($all:tt)*] [$($names:tt)*] ($($field:ident),* $(,)?)) => {
        const _: () = {
            // SAFETY: as above.
            unsafe impl<$($all)*> $crate::WaitSafe for $name<$($names),*> {}

            #[allow(dead_code)]
            fn every_field<$($all)*>($name($($field),*): &$name<$($names),*>) {
                $($crate::__wait_safe!(@check $field);)*
            }
        };
    };
    (@check $field:ident) => {{
        fn is_wait_safe<T: ?::core::marker::Sized + $crate::WaitSafe>(_: &T) {}
        is_wait_safe($field);
    }};
}
