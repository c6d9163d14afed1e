//! The choice of disk for power losses.

use crate::store::named;

named! {
    /// What makes a new, renamed or removed name survive a power loss.
    DiskModel, "a disk model" {
        /// Only a sync of its folder. This is the default.
        Posix = "posix",
        /// Any later sync.
        Ext4 = "ext4",
    }
}

impl DiskModel {
    pub(crate) fn simulated(self) -> sessionproof_faults::DiskModel {
        match self {
            Self::Posix => sessionproof_faults::DiskModel::Posix,
            Self::Ext4 => sessionproof_faults::DiskModel::Ext4,
        }
    }
}
