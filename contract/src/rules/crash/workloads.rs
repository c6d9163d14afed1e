//! The work that each rule interrupts. Each keeps to one kind of operation, so that a defect in one
//! does not fail the rules for the others.

use super::script::{Act, Script, Step};
use crate::Capability;
use crate::harness::Context;

/// A session to work on, and one that must come to no harm.
pub(super) const TWO_SESSIONS: &str = "create s0; commit s0 b1; create s1; commit s1 e1 e2 *300";

/// More than the 512 KiB at which Node splits a write.
const HUGE: usize = 600_000;

pub(super) struct Workload {
    pub scripts: fn(&Context) -> Vec<Script>,
    /// How many crash states each script gets, in shares of the budget.
    pub shares: usize,
}

pub(super) const CONNECT: Workload = Workload { scripts: connect, shares: 1 };
pub(super) const CREATE: Workload = Workload { scripts: create, shares: 1 };
pub(super) const COMMIT: Workload = Workload { scripts: commit, shares: 3 };
pub(super) const MULTI_WRITE: Workload = Workload { scripts: multi_write, shares: 2 };
pub(super) const BATCH: Workload = Workload { scripts: batch, shares: 1 };
pub(super) const LARGE: Workload = Workload { scripts: large, shares: 2 };
pub(super) const STATE: Workload = Workload { scripts: state, shares: 2 };
pub(super) const FORK: Workload = Workload { scripts: fork, shares: 2 };
pub(super) const IMPORT: Workload = Workload { scripts: import, shares: 2 };
pub(super) const DELETE: Workload = Workload { scripts: delete, shares: 1 };
pub(super) const UPKEEP: Workload = Workload { scripts: upkeep, shares: 1 };
pub(super) const MIXED: Workload = Workload { scripts: mixed, shares: 3 };
pub(super) const INTEGRITY: Workload = Workload { scripts: integrity, shares: 3 };

/// The commit shows that the recorder sees the store, even if connecting touches no file.
fn connect(cx: &Context) -> Vec<Script> {
    let script = |setup| {
        Script::new(cx.claims(), setup, "create s1; commit s1 e3").judging(|step| step == 0)
    };
    vec![script(""), script(TWO_SESSIONS)]
}

fn create(cx: &Context) -> Vec<Script> {
    let first_write = if cx.can(Capability::Lifecycle) { "create s2" } else { "commit s2 e1" };
    ["", TWO_SESSIONS].map(|setup| Script::new(cx.claims(), setup, first_write)).into()
}

fn commit(cx: &Context) -> Vec<Script> {
    let into_empty = if cx.can(Capability::Lifecycle) { "commit s2 e1" } else { "" };
    let work = format!("commit s1 e3 *700; {into_empty}; commit s1 e4");
    vec![Script::new(cx.claims(), &format!("{TWO_SESSIONS}; create s2"), &work)]
}

fn multi_write(cx: &Context) -> Vec<Script> {
    vec![Script::new(cx.claims(), TWO_SESSIONS, "commit s1 e3 e4 e5 *400")]
}

/// More entries than the 50, 100 or 128 at which stores split a batch; when thorough, than 1,000.
fn batch(cx: &Context) -> Vec<Script> {
    let ids: Vec<_> = (0..cx.run.budget(130, 1100)).map(|number| format!("n{number}")).collect();
    let work = format!("commit s1 {}", ids.join(" "));
    vec![Script { is_long: true, ..Script::new(cx.claims(), TWO_SESSIONS, &work) }]
}

fn large(cx: &Context) -> Vec<Script> {
    let sizes = [20_000].into_iter().chain(cx.run.settings.thorough.then_some(HUGE));
    sizes
        .map(|bytes| Script::new(cx.claims(), TWO_SESSIONS, &format!("commit s1 e3 *{bytes}")))
        .collect()
}

fn state(cx: &Context) -> Vec<Script> {
    let [first, second, third] = [0, 1, 2].map(|round| beside_the_log(cx, round));
    let setup = format!("{TWO_SESSIONS}; commit s1 e3 {first}");
    vec![Script::new(
        cx.claims(),
        &setup,
        &format!("commit s1 e4 {second} *300; commit s1 {third}"),
    )]
}

/// Writes of each claimed kind: to go with `e3`, to go with `e4`, and to stand alone.
fn beside_the_log(cx: &Context, round: usize) -> String {
    let kinds = [
        (
            Capability::Values,
            ["set(app a 1) set(app b 1)", "set(app a 2) unset(app b)", "set(app b 3)"],
        ),
        (Capability::BinaryValues, ["", "bytes(app c \"AP8K\")", ""]),
        (Capability::Lists, ["append(app l 1)", "append(app l 2)", "clear(app l)"]),
        (
            Capability::Usage,
            ["usage(u1 input=1)", "usage(u2 input=2 output=3)", "usage(u3 input=4)"],
        ),
        (
            Capability::Projections,
            [
                "project(p 1 source=e3 order=1)",
                "project(p 2 source=e4 order=2)",
                "project(p 3 source=e3 order=3)",
            ],
        ),
        (Capability::Alarms, ["alarm(1000)", "alarm(2000)", "alarm(null)"]),
    ];
    let claimed = kinds.iter().filter(|(capability, _)| cx.can(*capability));
    claimed.map(|(_, writes)| writes[round]).collect::<Vec<_>>().join(" ").trim().to_owned()
}

fn fork(cx: &Context) -> Vec<Script> {
    let setup = format!("{TWO_SESSIONS}; commit s1 e3 *300; commit s1 set(app a 1)");
    vec![Script::new(cx.claims(), &setup, "fork s1 s2; fork s1 s3 at=e2")]
}

fn import(cx: &Context) -> Vec<Script> {
    vec![Script::new(cx.claims(), TWO_SESSIONS, "import s2 i1 i2 *400; import s1 i3 i4 i5 *400")]
}

fn delete(cx: &Context) -> Vec<Script> {
    vec![Script::new(cx.claims(), &format!("{TWO_SESSIONS}; commit s1 set(app a 1)"), "delete s1")]
}

/// Enough commits to pass the round numbers at which stores compact, rotate or take a snapshot.
fn upkeep(cx: &Context) -> Vec<Script> {
    let commits: String =
        (0..cx.run.budget(130, 520)).map(|number| format!("commit s1 n{number};")).collect();
    let script = Script { unusual_only: true, ..Script::new(cx.claims(), TWO_SESSIONS, &commits) };
    let work = 1..script.steps.len() - 1;
    vec![script.judging(|step| work.contains(&step))]
}

/// One history from an empty folder, so that each step builds on what the others left unsynced.
fn mixed(cx: &Context) -> Vec<Script> {
    let fixed = format!(
        "create s1; commit s1 e1 *600; fork s1 s2; commit s2 e2 e3 {}; delete s1; create s1; commit s1 e4; \
         import s2 i1 i2; commit s2 e5 *600",
        beside_the_log(cx, 0)
    );
    let mut rng = cx.run.rng();
    let generated = (0..cx.run.budget(0, 12)).map(|_| generated(&mut rng));
    [fixed].into_iter().chain(generated).map(|work| Script::new(cx.claims(), "", &work)).collect()
}

fn generated(rng: &mut fastrand::Rng) -> String {
    let line = |number: usize| {
        let [one, other] = [(); 2].map(|()| rng.u8(1..=3));
        let bytes = rng.usize(..1500);
        match rng.u8(..10) {
            0 => format!("delete s{one};"),
            1 => format!("fork s{one} s{other};"),
            2 => format!("import s{one} i{number} j{number} *{bytes};"),
            3 => format!("commit s{one} e{number} set(app k{other} {number});"),
            4 | 5 => format!("create s{one}; commit s{one} e{number} f{number} *{bytes};"),
            _ => format!("create s{one}; commit s{one} e{number} *{bytes};"),
        }
    };
    (0..16).map(line).collect()
}

fn integrity(cx: &Context) -> Vec<Script> {
    let work = "commit s1 e3 *700; commit s0 b2; commit s1 e4 e5 *3000; commit s1 e6";
    vec![Script { may_roll_back: true, ..Script::new(cx.claims(), TWO_SESSIONS, work) }]
}

/// Work whose crash leaves something to repair.
pub(super) fn before_recovery(cx: &Context) -> Script {
    Script::new(cx.claims(), TWO_SESSIONS, "commit s1 e3 *700; commit s1 e4 e5 *700")
}

/// Work whose crash leaves a new release something to migrate.
pub(super) fn before_upgrade(cx: &Context) -> Script {
    let work =
        "commit s1 e3 *700; create s2; commit s2 e4 e5 *400; fork s1 s3; import s2 i1; delete s0";
    Script::new(cx.claims(), TWO_SESSIONS, work)
}

/// Each kind of operation once, from the first connect to the disconnect.
pub(super) fn before_each_sync(cx: &Context) -> Script {
    let work =
        "create s1; commit s1 e1 *700; commit s1 e2 *700; fork s1 s2; import s1 i1; delete s2";
    Script::new(cx.claims(), "", work)
}

/// The first write after a crash, with no read before it.
pub(super) fn going_on(cx: &Context, session: &str) -> Script {
    let work = format!("create {session}; commit {session} r1 *300");
    Script::new(cx.claims(), "", &work).judging(|_| true)
}

/// Some stores repair as they connect, some at the first read, and some at the first write.
pub(super) fn recovery(cx: &Context, session: &str) -> Script {
    let mut script = going_on(cx, session);
    script.steps.insert(1, Step::new(Act::Audit));
    script
}
