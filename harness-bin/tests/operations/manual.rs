//! The manual's tables are written by hand, and must have every operation and capability.

use sessionproof::layer::table::{Effect, OPERATIONS, Operation};
use sessionproof::{Backend, Capability, rules};

use crate::kits::{python_name, selector};
use crate::{camel_case, read};

/// Arguments that stand for several params.
const GROUPS: [&str; 5] = ["window", "scan", "branch", "point", "page"];

/// The cells of each row of a page's tables.
fn rows(page: &str) -> Vec<Vec<String>> {
    let cells = |row: &str| row.split('|').map(|cell| cell.trim().to_owned()).collect();
    read(page).lines().filter_map(|line| line.strip_prefix('|')).map(cells).collect()
}

fn claim(operation: &Operation) -> String {
    operation.capability.map(|it| format!("`{it}`")).unwrap_or_default()
}

#[test]
fn the_protocol_has_each_operation_with_its_params_result_and_claim() {
    let rows = rows("specs/protocol.md");
    for it in OPERATIONS {
        let method = format!("`{}`", it.wire);
        let row = rows.iter().find(|row| row[0] == method && row.get(3) == Some(&claim(it)));
        let row = row.unwrap_or_else(|| panic!("no row for {method} under {}", claim(it)));
        let own =
            it.arguments.iter().filter(|name| !GROUPS.contains(name)).map(|it| camel_case(it));
        // A second form lists only what it adds.
        for param in selector(it).map_or_else(|| own.collect(), |it| vec![it.to_owned()]) {
            assert!(row[1].contains(&format!("`{param}")), "{method} lacks `{param}`");
        }
        assert!(
            it.reply.field().is_none_or(|field| row[2].contains(&format!("`{field}"))),
            "{method}"
        );
    }
}

#[test]
fn the_adapters_page_has_each_method_of_both_kits() {
    let rows = rows("docs/adapters.md");
    for it in OPERATIONS {
        let name = camel_case(it.method);
        let row = rows.iter().find(|row| row[1].contains(&format!("`{name}(")));
        let row = row.unwrap_or_else(|| panic!("no row for {name}()"));
        assert!(row[0].contains(&claim(it)), "{name}() is under {}", row[0]);
        assert!(python_name(it) == name || row[2].contains(python_name(it)), "{name}() in Python");
    }
}

#[test]
fn the_step_language_has_each_operation_and_the_overview_each_capability() {
    let first_cells = |page| rows(page).into_iter().map(|row| row[0].clone()).collect::<String>();
    let (steps, claims) = (first_cells("specs/steps.md"), first_cells("specs/README.md"));
    for it in OPERATIONS.iter().filter(|it| it.wire != "disconnect") {
        assert!(
            [' ', '`'].iter().any(|end| steps.contains(&format!("`{}{end}", it.wire))),
            "{}",
            it.wire
        );
    }
    for capability in Capability::ALL {
        assert!(claims.contains(&format!("`{capability}`")), "{capability}");
    }
}

#[test]
fn each_write_is_interrupted_in_every_way() {
    // The workloads of `commit`, `create` and `fork` cover these.
    let covered = [Capability::ConditionalCommit, Capability::Lifecycle, Capability::ForkAt];
    let writes = OPERATIONS.iter().filter(|it| it.effect == Effect::Write);
    for need in writes.filter_map(|it| it.capability).filter(|it| !covered.contains(it)) {
        for group in ["crash.", "power.", "fault."] {
            let mut rules = rules().iter().filter(|rule| rule.id.starts_with(group));
            assert!(
                rules.any(|it| it.needs.contains(&need.to_string())),
                "no {group} rule for {need}"
            );
        }
    }
}

#[test]
fn the_reference_stores_have_each_operation() {
    let stores: [&dyn Backend; 3] = [
        &sessionproof_memory::Memory::new(),
        &sessionproof_jsonl::Jsonl::new(),
        &sessionproof_sqlite::Sqlite::new(),
    ];
    let of_one_design = [Capability::LogFile, Capability::Flush];
    for need in OPERATIONS.iter().filter_map(|it| it.capability) {
        for store in stores.iter().filter(|_| !of_one_design.contains(&need)) {
            assert!(store.claims().has(need), "{} lacks {need}", store.name());
        }
    }
}
