//! The protocol's version and limits, which both of its sides share.

/// Set for an adapter that is started to explain a failure.
pub(super) const DIAGNOSE: &str = "SESSIONPROOF_DIAGNOSE";

/// The protocol version that this release speaks.
pub(crate) const VERSION: u64 = 1;

/// An adapter that once started in time may take this long on a machine that the rules keep busy.
pub(crate) const LATER_START_UP: std::time::Duration = std::time::Duration::from_secs(120);

/// Why an adapter of another protocol version is turned away.
pub(crate) fn wrong_version(theirs: impl std::fmt::Display) -> String {
    format!(
        "the adapter speaks protocol version {theirs}, and this harness speaks version {VERSION}"
    )
}

/// The longest line that the harness reads. It holds the whole session of `log.large`.
pub(super) const REPLY_LIMIT: usize = 1 << 30;
/// The longest line that an adapter reads.
pub(super) const LINE_LIMIT: usize = 256 << 20;
