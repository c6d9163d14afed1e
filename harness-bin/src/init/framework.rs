//! The scaffold for a framework's store: its binding's few lines, and a test.

use anyhow::{Result, bail};

use super::{Lang, Scaffold};

/// A framework that a kit has a binding for.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Framework {
    /// A checkpoint saver, in Python or Node
    Langgraph,
    /// A session of the OpenAI Agents SDK, in Python or Node
    #[value(alias = "openai_agents")]
    OpenaiAgents,
    /// A session service, in Python
    #[value(aliases = ["google_adk", "adk"])]
    GoogleAdk,
    /// A session repository, in Python
    Strands,
    /// A session store, in Python
    #[value(alias = "claude_agent_sdk")]
    ClaudeAgentSdk,
    /// A chat message history, in Python
    Langchain,
    /// A chat store, in Python
    Llamaindex,
    /// Memory storage, in Node
    Mastra,
}

/// An adapter's text, and the packages that it imports.
type Example = (&'static str, &'static str);

macro_rules! example {
    ($file:literal, $packages:literal) => {
        Some((include_str!(concat!("../../templates/frameworks/", $file)), $packages))
    };
}

impl Framework {
    fn python(self) -> Option<Example> {
        match self {
            Self::Langgraph => example!("langgraph.py", "langgraph langgraph-checkpoint-sqlite"),
            Self::OpenaiAgents => example!("openai-agents.py", "openai-agents"),
            Self::GoogleAdk => example!("google-adk.py", "google-adk"),
            Self::Strands => example!("strands.py", "strands-agents"),
            Self::ClaudeAgentSdk => example!("claude-agent-sdk.py", "claude-agent-sdk"),
            Self::Langchain => example!("langchain.py", "langchain-core"),
            Self::Llamaindex => example!("llamaindex.py", "llama-index-core"),
            Self::Mastra => None,
        }
    }

    fn node(self) -> Option<Example> {
        match self {
            Self::Langgraph => {
                example!(
                    "langgraph.mjs",
                    "@langchain/core @langchain/langgraph @langchain/langgraph-checkpoint"
                )
            }
            Self::OpenaiAgents => example!("openai-agents.mjs", "@openai/agents-core zod"),
            Self::Mastra => {
                example!("mastra.mjs", "@mastra/core@1 @mastra/memory@1 @mastra/libsql@1")
            }
            _ => None,
        }
    }

    /// With no language given, it is Python where there is a choice.
    pub(super) fn scaffold(self, lang: Option<Lang>) -> Result<Scaffold> {
        let (files, steps) = match (lang, self.python(), self.node()) {
            (None | Some(Lang::Python), Some((adapter, packages)), _) => (
                [
                    ("adapter.py", adapter),
                    ("test_adapter.py", include_str!("../../templates/python/test_adapter.py")),
                ],
                format!(
                    "  pip install pytest {packages}\n  sessionproof run -- python adapter.py\n  pytest"
                ),
            ),
            (None | Some(Lang::Node), _, Some((adapter, packages))) => (
                [
                    ("adapter.mjs", adapter),
                    (
                        "adapter.test.mjs",
                        include_str!("../../templates/frameworks/adapter.test.mjs"),
                    ),
                ],
                format!(
                    "  npm install --save-dev vitest {packages}\n  \
                     npx sessionproof run -- node adapter.mjs\n  npx vitest run"
                ),
            ),
            (_, Some(_), Some(_)) => bail!("this framework has bindings for python and node only"),
            (_, Some(_), None) => bail!("this framework has a binding for python only"),
            (_, None, _) => bail!("this framework has a binding for node only"),
        };
        Ok(Scaffold {
            what: "an adapter",
            files: files.map(|(path, text)| (path.to_owned(), text.to_owned())).into(),
            next_steps: format!(
                "{steps}\n\nThese need the sessionproof package. Then put your own store in {}, \
                 with the durability that it promises.",
                files[0].0
            ),
        })
    }
}
