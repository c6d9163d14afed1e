//! The options that give a run its server.

use sessionproof::Suite;

#[derive(clap::Args)]
pub struct Servers {
    /// Start this server, and crash it too: postgres, redis or mongodb with any arguments, or a command with {dir} and {port}
    #[arg(long = "server", value_name = "SERVER", conflicts_with = "upstream")]
    pub to_start: Option<String>,
    /// Use this running server, through a relay whose links are cut; it is never stopped
    #[arg(long, value_name = "HOST:PORT")]
    pub upstream: Option<String>,
}

impl Servers {
    pub fn configure(&self, suite: Suite) -> Suite {
        let suite = self.to_start.iter().fold(suite, Suite::server);
        self.upstream.iter().fold(suite, Suite::upstream)
    }

    /// The name of the preset, if the server is given as one.
    pub fn preset(&self) -> Option<&str> {
        self.to_start.as_deref().filter(|text| !text.contains("{port}"))?.split_whitespace().next()
    }

    /// The option that was given, and its value.
    pub fn to_repeat(&self) -> Option<(&'static str, String)> {
        let started = self.to_start.clone().map(|it| ("--server", it));
        started.or_else(|| Some(("--upstream", self.upstream.clone()?)))
    }
}
