//! The public API of each release: that of 05f3da5, and a module for what a later one added. It is checked by compiling, so most of it never runs.

#![allow(dead_code, unused_variables, clippy::type_complexity)]

/// Each type has all of these traits.
macro_rules! implement {
    ($($type:ty),+ => $($bounds:tt)+) => {
        const _: fn() = || {
            fn check<T: ?Sized + $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// The type has these public fields.
macro_rules! fields {
    ($type:ty { $($field:ident: $of:ty),+ $(,)? }) => {
        const _: fn(&mut $type) = |it| { $(let _: &mut $of = &mut it.$field;)+ };
    };
}

/// Each function or variant can be used as this type.
macro_rules! items {
    ($($($item:expr),+ => $type:ty;)+) => {
        const _: fn() = || { $($(let _: $type = $item;)+)+ };
    };
}

/// Each enum has a `name`, which it displays, parses from and serializes as.
macro_rules! named {
    ($($type:ident { $($variant:ident = $name:literal),+ $(,)? })+) => {
        $(implement!($type => crate::Plain + Ord + std::hash::Hash + std::fmt::Display + serde::Serialize);)+

        #[test]
        fn names_are_as_released() {
            $($(
                let name: &'static str = $type::$variant.name();
                let parsed: Result<$type, sessionproof::UnknownName> = $name.parse();
                assert_eq!((name, parsed), ($name, Ok($type::$variant)));
            )+
            assert!([$($type::$variant),+].is_sorted());)+
        }
    };
}

mod b6c97d3;
mod backends;
mod faults;
mod host;
mod store;
mod suite;

use std::fmt::Debug;

trait Shared: Send + Sync + Unpin + 'static {}
impl<T: Send + Sync + Unpin + 'static> Shared for T {}

trait Value: Shared + Clone + Debug {}
impl<T: Shared + Clone + Debug> Value for T {}

trait Plain: Value + Copy + Eq {}
impl<T: Value + Copy + Eq> Plain for T {}

trait Stored: Value + PartialEq + serde::Serialize + serde::de::DeserializeOwned {}
impl<T: Value + PartialEq + serde::Serialize + serde::de::DeserializeOwned> Stored for T {}

/// Stands for any argument.
fn any<T>() -> T {
    unreachable!("this is only compiled")
}
