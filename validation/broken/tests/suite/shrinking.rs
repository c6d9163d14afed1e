//! A generated history that fails is short, and can be replayed.

use sessionproof::Suite;
use sessionproof::report::Outcome;

use crate::rig::{run_rule, store};

/// It shows after a create, a fork, a commit to the source and another fork.
const FOUR_STEPS: &str = "broken/fork-from-stale-snapshot";

#[test]
fn a_defect_of_four_steps_shrinks_to_at_most_six_and_replays() {
    for (rule, seed) in
        (1..=3).flat_map(|seed| [("generated.log", seed), ("generated.everything", seed)])
    {
        let report = run_rule(store(FOUR_STEPS), rule, seed);
        let printed = report.to_string();
        let spec = &printed
            [printed.find("## `replay.case`").expect(&printed)..printed.rfind("```").unwrap() + 3];
        let steps = spec.lines().skip_while(|it| *it != "```steps").count() - 2;
        assert!((4..=6).contains(&steps), "{printed}");

        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, spec).unwrap();
        let both = Suite::new().backend(store(FOUR_STEPS)).backend(store("sound/journal"));
        let replayed = both.spec(file.path()).rule("replay.case").run().unwrap();
        let outcomes: Vec<_> = replayed.backends.iter().map(|it| it.results[0].outcome).collect();
        assert_eq!(outcomes, [Outcome::Fail, Outcome::Pass], "{replayed}");
    }
}
