//! A small agent program that keeps its sessions through a power loss, and the same with one flaw.

mod api;
mod catalogue;
mod flaw;
mod log;
mod model;
mod record;
mod turn;

use std::path::Path;

use serde_json::json;
use sessionproof::agent::Program;

use self::api::Api;
use self::catalogue::CATALOGUE;
use self::flaw::Flaw;
use crate::Defect;
use crate::defect::Subject;

/// Which build of the small program.
#[derive(Clone, Copy)]
pub(crate) struct Build {
    api: Api,
    /// Its defect's name in the catalogue.
    defect: Option<&'static str>,
}

pub(crate) fn defects() -> Vec<Defect> {
    let defect = |&(name, api, _, rules, description): &(_, Api, _, _, _)| {
        let subject = |defect| Subject::Agent(Build { api, defect });
        let base = format!("agent-{}", api.name());
        let mut defect = Defect::new(
            &format!("agent-{name}"),
            rules,
            description,
            (&base, subject(None)),
            subject(Some(name)),
        );
        for specimen in [&mut defect.broken, &mut defect.sound]
            .into_iter()
            .filter(|_| rules.contains(&"agent.upgrade"))
        {
            specimen.follows(&base, subject(None));
        }
        defect
    };
    CATALOGUE.iter().map(defect).collect()
}

impl Build {
    /// `executable` runs [`small_agent`] when given `small-agent` and its arguments.
    pub(crate) fn program(self, name: &str, executable: &Path) -> Program {
        let command = |verb| {
            let defect = self.defect.unwrap_or("sound");
            json!([
                executable.to_string_lossy(),
                "small-agent",
                self.api.name(),
                defect,
                "{model}",
                verb,
                "{prompt}"
            ])
        };
        // TOML reads a JSON list of strings as the same list.
        let text = format!(
            "name = {name:?}\ndurability = 'power'\nstart = {}\nresume = {}",
            command("start"),
            command("resume")
        );
        Program::parse(&text, name, Path::new(".")).expect("the text above is a program's")
    }
}

/// Runs one turn, given `API DEFECT URL start|resume MESSAGE`. It keeps its sessions under `HOME`.
///
/// # Errors
/// If the turn did not finish, or could not be stored.
pub fn small_agent(arguments: &[String]) -> std::io::Result<()> {
    let unknown = || std::io::Error::other("expected API DEFECT URL start|resume MESSAGE");
    let [api, defect, url, verb, message] = arguments else { return Err(unknown()) };
    let api = Api::ALL.into_iter().find(|it| it.name() == api).ok_or_else(unknown)?;
    let flaw = CATALOGUE.iter().find(|it| it.0 == defect).map_or(Flaw::None, |it| it.2);
    turn::run(&model::Model { api, url }, flaw, verb == "resume", message)
}
