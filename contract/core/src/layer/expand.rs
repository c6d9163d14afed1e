//! The macros that turn the table of operations into types and functions.

use std::borrow::Borrow;

/// A field of a call, as the argument of a method.
pub(super) trait Lend<'a, Argument> {
    fn lend(&'a self) -> Argument;
}

impl<'a, T: Borrow<B>, B: ?Sized> Lend<'a, &'a B> for T {
    fn lend(&'a self) -> &'a B {
        self.borrow()
    }
}

impl Lend<'_, u64> for u64 {
    fn lend(&self) -> u64 {
        *self
    }
}

impl Lend<'_, usize> for usize {
    fn lend(&self) -> usize {
        *self
    }
}

/// A reply around its content, as a pattern or as a value.
macro_rules! reply {
    (Done, $content:ident) => { Reply::Done };
    ($kind:ident $($some:ident)?, $content:ident) => { Reply::$kind($($some)? ($content)) };
}

/// The field called `session`, if there is one. Each name comes twice: to compare, and to use.
macro_rules! session_among {
    () => { None };
    (session $field:ident $($rest:ident)*) => { Some($field.as_str()) };
    ($other:ident $field:ident $($rest:ident)*) => { session_among!($($rest)*) };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        $variant:ident: $effect:ident $wire:literal $(with $selector:literal)? {
            $($(#[$attribute:meta])* $field:ident: $type:ty),*
        } -> $reply:ident {$(
            $([$capability:ident])?
            fn $method:ident($($arg:ident: $arg_type:ty $(as $some_arg:ident)?),*)
                $(without $absent:ident)? -> $output:ty $(as $some_output:ident)?;
        )+}
    )*) => {
        use $crate::layer::expand::{Lend, optional, reply, session_among};
        use $crate::layer::table::{Effect, Operation};
        use $crate::layer::{Layer, Layered};
        use $crate::{Capability, Error, Result, SessionRepo};

        /// A call of the [`SessionRepo`] method of the same name, with that method's arguments.
        ///
        /// A variant's fields are fixed, as a method's arguments are. A later release may add
        /// variants.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "lowercase", rename_all_fields = "camelCase")]
        #[allow(missing_docs, reason = "the trait's methods document them")]
        #[non_exhaustive]
        pub enum Call {$(
            $(#[$doc])*
            $variant { $($(#[$attribute])* $field: $type),* },
        )*}

        /// A [`Call`] that another crate can match without a wildcard.
        #[derive(Clone, Copy)]
        #[allow(missing_docs, reason = "the trait's methods document them")]
        pub enum Op<'a> {$(
            $variant { $($field: &'a $type),* },
        )*}

        #[allow(non_upper_case_globals, reason = "each is named after its method")]
        mod rows {
            use super::*;
            $(
                #[allow(non_snake_case, reason = "it is named after its variant")]
                const fn $variant(
                    method: &'static str,
                    arguments: &'static [&'static str],
                    capability: Option<Capability>,
                ) -> Operation {
                    Operation {
                        method,
                        arguments,
                        variant: stringify!($variant),
                        wire: $wire,
                        selector: optional!($($selector)?),
                        capability,
                        reply: ReplyKind::$reply,
                        effect: Effect::$effect,
                    }
                }
                $(
                    pub const $method: Operation = $variant(
                        stringify!($method),
                        &[$(stringify!($arg)),*],
                        optional!($(Capability::$capability)?),
                    );
                )+
            )*
        }

        /// Every operation: one for each method of [`SessionRepo`] but `pipeline`.
        pub const OPERATIONS: &[Operation] = &[$($(rows::$method,)+)*];

        #[allow(unused_parens, unused_variables, reason = "one expansion serves every row")]
        impl Call {
            /// Makes the call on a connection.
            pub fn apply<R: SessionRepo + ?Sized>(&self, repo: &mut R) -> Result<Reply> {
                match self {$($(
                    Self::$variant { $($arg: $($some_arg)? ($arg),)* $($absent: None)? } => repo
                        .$method($(Lend::<$arg_type>::lend($arg)),*)
                        .map(|content| reply!($reply $($some_output)?, content)),
                )+)*}
            }

            /// The session that the call reads or changes; for a fork, the new one.
            pub fn session(&self) -> Option<&str> {
                match self {$(
                    Self::$variant { $($field),* } => session_among!($($field $field)*),
                )*}
            }

            /// The call's row in the table.
            #[doc(hidden)]
            pub fn operation(&self) -> &'static Operation {
                match self {$($(
                    Self::$variant { $($arg: $($some_arg)? (_),)* $($absent: None)? } => {
                        &rows::$method
                    }
                )+)*}
            }

            #[doc(hidden)]
            pub fn op(&self) -> Op<'_> {
                match self {$(
                    Self::$variant { $($field),* } => Op::$variant { $($field),* },
                )*}
            }
        }

        #[allow(unused_parens, unused_variables, reason = "one expansion serves every row")]
        impl<L: Layer> SessionRepo for Layered<L> {
            $($(
                fn $method(&mut self, $($arg: $arg_type),*) -> Result<$output> {
                    let call = Call::$variant {
                        $($arg: $($some_arg)? ($arg.to_owned()),)* $($absent: None)?
                    };
                    // Every reply but `Done` binds its own.
                    let content = ();
                    match self.0.call(call)? {
                        reply!($reply $($some_output)?, content) => Ok(content),
                        _ => Err(Error::io(concat!(
                            "the wrong kind of reply to ", stringify!($variant)
                        ))),
                    }
                }
            )+)*

            fn pipeline(&mut self, calls: &[Call]) -> Vec<Result<Reply>> {
                self.0.pipeline(calls)
            }
        }
    };
}

/// The content of a response line: its whole result, or one field of that.
macro_rules! content {
    ($line:ident, $type:ty) => {
        $crate::layer::table::result::<$type>($line)?
    };
    ($line:ident, $type:ty, $field:ident) => {{
        #[derive(serde::Deserialize)]
        #[serde(expecting = "an object")]
        struct Holder {
            $field: $type,
        }
        $crate::layer::table::result::<Holder>($line)?.$field
    }};
}

macro_rules! replies {
    ($($(#[$doc:meta])* $kind:ident($type:ty) $(in $field:ident)?,)*) => {
        use $crate::layer::expand::content;
        use $crate::layer::table::{nothing, result};

        /// What a [`Call`] returned.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Reply {
            /// From each method that returns nothing.
            Done,
            /// From `commit` and `commit_if`.
            Committed(Option<Receipt>),
            $($(#[$doc])* $kind($type),)*
        }

        /// A [`Reply`] that another crate can match without a wildcard.
        #[derive(Clone, Copy)]
        #[allow(missing_docs, reason = "the replies document them")]
        pub enum Answer<'a> { Done, Committed(&'a Option<Receipt>), $($kind(&'a $type),)* }

        /// A variant of [`Reply`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the replies document them")]
        pub enum ReplyKind { Done, Committed, $($kind,)* }

        impl ReplyKind {
            /// The field of the result that holds the reply, unless that is the whole result.
            pub fn field(self) -> Option<&'static str> {
                match self {
                    Self::Done | Self::Committed => None,
                    $(Self::$kind => optional!($(stringify!($field))?),)*
                }
            }

            /// Reads a response line from a store with these claims.
            pub fn decode(self, claims: &$crate::Claims, line: &[u8]) -> serde_json::Result<Reply> {
                Ok(match self {
                    Self::Done => nothing(line).map(|()| Reply::Done)?,
                    Self::Committed if claims.has(Capability::Seq) => {
                        Reply::Committed(Some(result(line)?))
                    }
                    Self::Committed => nothing(line).map(|()| Reply::Committed(None))?,
                    $(Self::$kind => Reply::$kind(content!(line, $type $(, $field)?)),)*
                })
            }
        }

        impl Reply {
            #[doc(hidden)]
            pub fn answer(&self) -> Answer<'_> {
                match self {
                    Self::Done => Answer::Done,
                    Self::Committed(receipt) => Answer::Committed(receipt),
                    $(Self::$kind(content) => Answer::$kind(content),)*
                }
            }

            /// The `result` of a response.
            #[doc(hidden)]
            pub fn encode(&self) -> serde_json::Result<serde_json::Value> {
                let (kind, content) = match self {
                    Self::Done | Self::Committed(None) => return Ok(serde_json::json!({})),
                    Self::Committed(Some(receipt)) => return serde_json::to_value(receipt),
                    $(Self::$kind(content) => (ReplyKind::$kind, serde_json::to_value(content)?),)*
                };
                Ok(match kind.field() {
                    Some(field) => [(field, content)].into_iter().collect(),
                    None => content,
                })
            }
        }
    };
}

pub(super) use {content, operations, optional, replies, reply, session_among};
