//! The server, seen through a bare socket. `tests/sdks` drives it with the providers' SDKs.

mod client;
mod refusals;
mod replies;
mod requests;
