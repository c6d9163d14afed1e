//! Plays a language model on loopback, in four APIs: OpenAI Chat Completions, OpenAI Responses,
//! Anthropic Messages and Gemini. The request's path tells the API.
//!
//! Each request for a reply becomes an [`Exchange`]. It holds the conversation in one form for all
//! the APIs, and the client waits until the caller answers through it. Lists of models and counts
//! of tokens are answered without the caller.
//!
//! ```
//! use sessionproof_model_server::{Reply, Server};
//!
//! let server = Server::start(|exchange| match exchange.request().refusal() {
//!     Some(refusal) => exchange.refuse(&refusal),
//!     None if exchange.request().is_side_request() => exchange.answer_side_request(),
//!     None => exchange.reply(&Reply::text("Hello.")),
//! })?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod api;
mod connection;
mod conversation;
mod exchange;
mod refusal;
mod reply;
mod route;
mod schema;
mod server;
mod shell;

pub use conversation::{Api, Call, Message, Part, Request, Role, Tool, ToolResult};
pub use exchange::{Exchange, PartialReply};
pub use refusal::{Refusal, RefusalKind};
pub use reply::{HttpError, Point, Reply};
pub use server::{Server, Unserved};
pub use shell::ShellTool;
