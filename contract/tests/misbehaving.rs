//! A store that panics or hangs fails that rule, and the others still run.

use std::time::Duration;

use sessionproof::report::{Outcome, RuleResult};
use sessionproof::{
    Backend, Claims, Durability, Entry, Place, Receipt, Result, SessionRepo, Suite, Write,
};

/// Keeps one session, and misbehaves on an empty commit.
#[derive(Clone)]
struct Fragile(fn(), Vec<Entry>);

impl Backend for Fragile {
    fn name(&self) -> String {
        "fragile".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::None)
    }

    fn connect(&self, _: &Place) -> Result<Box<dyn SessionRepo>> {
        Ok(Box::new(self.clone()))
    }
}

impl SessionRepo for Fragile {
    fn commit(&mut self, _: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        if writes.is_empty() {
            self.0();
        }
        self.1.extend(
            writes
                .iter()
                .filter_map(|it| if let Write::Entry(it) = it { Some(it.clone()) } else { None }),
        );
        Ok(None)
    }

    fn entries(&mut self, _: &str) -> Result<Vec<Entry>> {
        Ok(self.1.clone())
    }
}

fn result_of(limit: Duration, misbehave: fn()) -> RuleResult {
    let suite = Suite::new().backend(Fragile(misbehave, Vec::new())).timeout(limit);
    let suite = suite.rule("log.empty-commit").rule("log.places").jobs(1.try_into().unwrap());
    let [first, second] = suite.run().unwrap().backends.remove(0).results.try_into().unwrap();
    assert_eq!((first.outcome, second.outcome), (Outcome::Fail, Outcome::Pass));
    first
}

#[test]
fn a_panic_fails_one_rule() {
    let detail = result_of(Duration::from_secs(600), || panic!("no writes")).detail;
    assert!(
        detail.contains("commit s1 e1") && detail.contains("It panicked: no writes"),
        "{detail}"
    );
}

#[test]
fn a_hang_fails_one_rule() {
    let detail = result_of(Duration::from_secs(2), || {
        loop {
            std::thread::park()
        }
    })
    .detail;
    assert!(
        detail.contains("commit s1 e1") && detail.contains("did not return within 2s"),
        "{detail}"
    );
}
