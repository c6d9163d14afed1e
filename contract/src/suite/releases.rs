//! The earlier releases that a store is upgraded from.

use std::path::PathBuf;
use std::sync::Arc;

use super::source::Source;
use crate::Durability;
use crate::harness::server::Server;
use crate::harness::{Context, Frozen, Run, Settings, Store};

#[derive(Default)]
pub(super) struct Releases {
    /// Oldest first.
    pub earlier: Vec<Source>,
    pub frozen: Vec<PathBuf>,
    pub freeze_into: Option<PathBuf>,
}

impl Releases {
    pub fn any_earlier(&self) -> bool {
        !(self.earlier.is_empty() && self.frozen.is_empty())
    }

    pub fn fit(&self, sources: &[Source]) -> Result<(), String> {
        #[cfg(feature = "agent")]
        if matches!(sources, [Source::Agent(_)]) && self.freeze_into.is_none() {
            return Ok(());
        }
        let is_one_store = matches!(sources, [Source::Backend(..) | Source::Adapter(_)]);
        if is_one_store || !(self.any_earlier() || self.freeze_into.is_some()) {
            return Ok(());
        }
        Err("checking an upgrade, or freezing a release, takes exactly one store".to_owned())
    }

    /// Gives the store its earlier releases, and freezes it if that was asked for.
    pub fn attach(
        &self,
        mut store: Store,
        server: Option<&Arc<Server>>,
        settings: &Settings,
    ) -> Result<Arc<Store>, String> {
        const NOTHING_TO_UPGRADE: &str =
            "claims durability `none`, so it shares no level with the other";
        if self.any_earlier() && store.claims.durability == Durability::None {
            return Err(format!("the new release of {} {NOTHING_TO_UPGRADE}", store.name));
        }
        for (source, number) in self.earlier.iter().zip(1..) {
            let release = source.start_store(settings.timeout);
            let mut release = release
                .map_err(|cause| format!("earlier release {number} does not start: {cause}"))?;
            if release.claims.durability == Durability::None {
                return Err(format!(
                    "earlier release {number} ({}) {NOTHING_TO_UPGRADE}",
                    release.name
                ));
            } else if store.claims.durability != store.declared_durability {
                release.claims.durability = store.claims.durability;
            }
            release.use_server(server.cloned(), settings)?;
            store.earlier_releases.push(Arc::new(release));
        }
        store.frozen = self.frozen.iter().map(|it| Frozen::read(it)).collect::<Result<_, _>>()?;
        let store = Arc::new(store);
        if let Some(folder) = &self.freeze_into {
            let run = Run::new(settings.clone(), "freeze".to_owned());
            crate::rules::freeze(&Context::new(&run, &store), folder)?;
        }
        Ok(store)
    }
}
