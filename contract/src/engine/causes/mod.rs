//! What a recording shows about why its crash states fail. Each cause rests on a comparison: the
//! same recording with one more sync, the crash a call earlier or later, or the call not failing.

pub(super) mod interruptions;
pub(super) mod retries;
pub(super) mod swallowed;
pub(super) mod syncs;
