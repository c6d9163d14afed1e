//! The limit on open files, which the harness shares with its stores and passes on to adapters.

/// Makes sure that this many rules can run at once, raising the soft limit if it is low.
#[cfg(unix)]
pub(crate) fn reserve_descriptors(jobs: usize) -> Result<(), String> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// For the harness itself, and for the adapters that wait between rules.
    const FOR_THE_RUN: u64 = 64;
    /// A rule may hold eight processes, with four descriptors for each.
    const FOR_EACH_JOB: u64 = 32;
    /// Linux's usual soft limit, which stores are used to.
    const COMFORTABLE: u64 = 1024;

    let needed = FOR_EACH_JOB.saturating_mul(jobs as u64).saturating_add(FOR_THE_RUN);
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = needed.max(COMFORTABLE).min(maximum.unwrap_or(u64::MAX));
    let limit = match current {
        Some(low) if low < wanted => {
            let raised = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
            raised.map_or(low, |()| wanted)
        }
        enough => enough.unwrap_or(u64::MAX),
    };
    if limit < needed {
        return Err(format!(
            "too few file descriptors: the limit on open files is {limit}, and running {} at once \
             needs {needed}; raise it with `ulimit -n`",
            crate::text::counted(jobs, "rule")
        ));
    }
    Ok(())
}

#[cfg(not(unix))]
pub(crate) fn reserve_descriptors(_jobs: usize) -> Result<(), String> {
    Ok(())
}
