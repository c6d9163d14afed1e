//! The handshake of the host protocol.

use serde::{Deserialize, Serialize};

use crate::host::{Feature, HostClaims};
use crate::wire::{VERSION, wrong_version};

/// Tells this protocol's handshake from a store's.
pub(super) const ROLE: &str = "host";

/// The result of `initialize`.
#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    protocol: u64,
    role: Option<String>,
    pub name: String,
    durability: String,
    pub capabilities: Vec<String>,
}

impl Greeting {
    pub fn new(name: String, claims: &HostClaims) -> Self {
        Self {
            protocol: VERSION,
            role: Some(ROLE.to_owned()),
            name,
            durability: claims.durability.to_string(),
            capabilities: claims.features().map(|it| it.to_string()).collect(),
        }
    }

    pub fn claims(&self) -> Result<HostClaims, String> {
        if self.protocol != VERSION {
            return Err(wrong_version(self.protocol));
        } else if self.role.as_deref() != Some(ROLE) {
            return Err("the adapter does not answer `initialize` with the role `host`; \
                        if it serves a store, use `sessionproof run`"
                .to_owned());
        }
        let durability =
            self.durability.parse().map_err(|it| format!("in the answer to `initialize`, {it}"))?;
        let features = self.capabilities.iter().filter_map(|name| name.parse::<Feature>().ok());
        Ok(HostClaims::new(durability).with(features))
    }
}
