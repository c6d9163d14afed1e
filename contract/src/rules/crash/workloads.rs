//! The work that each rule interrupts. Each keeps to one kind of operation, so that a defect in one
//! does not fail the rules for the others.

use crate::Capability;
use crate::engine::Plan;
use crate::harness::Context;
use crate::rules::chat;

/// A session to work on, and one that must come to no harm.
pub(in crate::rules) const TWO_SESSIONS: &str =
    "create s0; commit s0 b1; create s1; commit s1 e1 e2 *300";

/// More than the 512 KiB at which Node splits a write.
const HUGE: usize = 600_000;

pub(super) struct Workload {
    pub plans: fn(&Context) -> Vec<Plan>,
    /// How many crash states each plan gets, in shares of the budget.
    pub shares: usize,
    /// A step may make hundreds of file calls, so only a sample of them is crashed or failed.
    pub is_long: bool,
}

const fn workload(plans: fn(&Context) -> Vec<Plan>, shares: usize) -> Workload {
    Workload { plans, shares, is_long: false }
}

pub(super) const CONNECT: Workload = workload(connect, 1);
pub(super) const CREATE: Workload = workload(create, 1);
pub(super) const COMMIT: Workload = workload(commit, 3);
pub(super) const MULTI_WRITE: Workload = workload(multi_write, 2);
pub(super) const BATCH: Workload = Workload { is_long: true, ..workload(batch, 1) };
pub(super) const LARGE: Workload = workload(large, 2);
pub(super) const STATE: Workload = workload(state, 2);
pub(super) const FORK: Workload = workload(fork, 2);
pub(super) const IMPORT: Workload = workload(import, 2);
pub(super) const DELETE: Workload = workload(delete, 1);
pub(super) const UPKEEP: Workload = workload(upkeep, 1);
pub(super) const MIXED: Workload = workload(mixed, 3);
pub(super) const INTEGRITY: Workload = workload(integrity, 3);

/// The commit shows that the recorder sees the store, even if connecting touches no file.
fn connect(cx: &Context) -> Vec<Plan> {
    let plan = |setup| {
        let plan = Plan::recorded(cx.claims(), setup, "create s1; commit s1 e3");
        let connect = plan.first_recorded();
        plan.judging(|step| step == connect)
    };
    vec![plan(""), plan(TWO_SESSIONS)]
}

fn create(cx: &Context) -> Vec<Plan> {
    let first_write = if cx.can(Capability::Lifecycle) { "create s2" } else { "commit s2 e1" };
    ["", TWO_SESSIONS].map(|setup| Plan::recorded(cx.claims(), setup, first_write)).into()
}

fn commit(cx: &Context) -> Vec<Plan> {
    let into_empty = if cx.can(Capability::Lifecycle) { "commit s2 e1" } else { "" };
    let work = format!("commit s1 e3 *700; {into_empty}; commit s1 e4");
    vec![Plan::recorded(cx.claims(), &format!("{TWO_SESSIONS}; create s2"), &work)]
}

fn multi_write(cx: &Context) -> Vec<Plan> {
    vec![Plan::recorded(cx.claims(), TWO_SESSIONS, "commit s1 e3 e4 e5 *400")]
}

/// More entries than the 50, 100 or 128 at which stores split a batch; when thorough, than 1,000.
fn batch(cx: &Context) -> Vec<Plan> {
    let ids: Vec<_> = (0..cx.run.budget(130, 1100)).map(|number| format!("n{number}")).collect();
    let work = format!("commit s1 {}", ids.join(" "));
    vec![Plan::recorded(cx.claims(), TWO_SESSIONS, &work)]
}

fn large(cx: &Context) -> Vec<Plan> {
    let sizes = [20_000].into_iter().chain(cx.run.settings.thorough.then_some(HUGE));
    sizes
        .map(|bytes| Plan::recorded(cx.claims(), TWO_SESSIONS, &format!("commit s1 e3 *{bytes}")))
        .collect()
}

fn state(cx: &Context) -> Vec<Plan> {
    let [first, second, third] = [0, 1, 2].map(|round| beside_the_log(cx, round));
    let setup = format!("{TWO_SESSIONS}; commit s1 e3 {first}");
    vec![Plan::recorded(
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

fn fork(cx: &Context) -> Vec<Plan> {
    let setup = format!("{TWO_SESSIONS}; commit s1 e3 *300; commit s1 set(app a 1)");
    vec![Plan::recorded(cx.claims(), &setup, "fork s1 s2; fork s1 s3 at=e2")]
}

fn import(cx: &Context) -> Vec<Plan> {
    vec![Plan::recorded(cx.claims(), TWO_SESSIONS, "import s2 i1 i2 *400; import s1 i3 i4 i5 *400")]
}

fn delete(cx: &Context) -> Vec<Plan> {
    vec![Plan::recorded(
        cx.claims(),
        &format!("{TWO_SESSIONS}; commit s1 set(app a 1)"),
        "delete s1",
    )]
}

/// Enough commits to pass the round numbers at which stores compact, rotate or take a snapshot.
fn upkeep(cx: &Context) -> Vec<Plan> {
    let commits: String =
        (0..cx.run.budget(130, 520)).map(|number| format!("commit s1 n{number};")).collect();
    let plan = Plan { unusual_only: true, ..Plan::recorded(cx.claims(), TWO_SESSIONS, &commits) };
    let work = plan.first_recorded() + 1..plan.steps.len() - 1;
    vec![plan.judging(|step| work.contains(&step))]
}

/// One history from an empty folder, so that each step builds on what the others left unsynced.
fn mixed(cx: &Context) -> Vec<Plan> {
    let fixed = format!(
        "create s1; commit s1 e1 *600; fork s1 s2; commit s2 e2 e3 {}; delete s1; create s1; commit s1 e4; \
         import s2 i1 i2; commit s2 e5 *600",
        beside_the_log(cx, 0)
    );
    let mut rng = cx.run.rng();
    let generated = (0..cx.run.budget(0, 12)).map(|_| generated(&mut rng));
    let chat =
        chat::is_worth_sending(cx).then(|| format!("create s1; {}", chat::conversation("s1", "m")));
    [fixed]
        .into_iter()
        .chain(chat)
        .chain(generated)
        .map(|work| Plan::recorded(cx.claims(), "", &work))
        .collect()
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

fn integrity(cx: &Context) -> Vec<Plan> {
    let work = "commit s1 e3 *700; commit s0 b2; commit s1 e4 e5 *3000; commit s1 e6";
    vec![Plan { may_roll_back: true, ..Plan::recorded(cx.claims(), TWO_SESSIONS, work) }]
}

/// Work whose crash leaves something to repair.
pub(super) fn before_recovery(cx: &Context) -> Plan {
    Plan::recorded(cx.claims(), TWO_SESSIONS, "commit s1 e3 *700; commit s1 e4 e5 *700")
}

/// Each kind of operation once, from the first connect to the disconnect.
pub(super) fn before_each_sync(cx: &Context) -> Plan {
    let work =
        "create s1; commit s1 e1 *700; commit s1 e2 *700; fork s1 s2; import s1 i1; delete s2";
    Plan::recorded(cx.claims(), "", work)
}

/// The first write after a crash, with no read before it.
pub(super) fn going_on(cx: &Context, session: &str) -> Plan {
    let work = format!("create {session}; commit {session} r1 *300");
    Plan::recorded(cx.claims(), "", &work).judging(|_| true)
}

/// Some stores repair as they connect, some at the first read, and some at the first write.
pub(super) fn recovery(cx: &Context, session: &str) -> Plan {
    let work = format!("audit; create {session}; commit {session} r1 *300");
    Plan::recorded(cx.claims(), "", &work).judging(|_| true)
}
