//! What is particular to the PostgreSQL backend. The ignored tests need the server that
//! `.ci/postgres start` makes, with its URL in `SESSIONPROOF_POSTGRES_URL`.

mod connecting;
#[path = "../../../sql/tests/sample/mod.rs"]
mod sample;
mod schemas;
mod transactions;

use postgres::{Client, NoTls};
use sessionproof::{Backend, Entry, Place, SessionRepo, Write};
use sessionproof_postgres::Postgres;

fn url() -> String {
    std::env::var("SESSIONPROOF_POSTGRES_URL")
        .expect("set SESSIONPROOF_POSTGRES_URL to what `.ci/postgres start` prints")
}

fn entry(id: &str) -> [Write; 1] {
    [Entry::new(id, None, "message", "1").into()]
}

/// A namespace that no other test uses, dropped with whatever the test put in its schema.
struct Site {
    backend: Postgres,
    place: Place,
    schema: String,
    admin: Client,
}

impl Site {
    fn new() -> Self {
        let namespace = format!("test_{:032x}", fastrand::u128(..));
        Self {
            backend: Postgres::new(&url()).unwrap().clock(sample::clock()),
            schema: format!("sessionproof_{namespace}"),
            place: Place::new(".", namespace),
            admin: Client::connect(&url(), NoTls).unwrap(),
        }
    }

    fn connect(&self) -> Box<dyn SessionRepo> {
        self.backend.connect(&self.place).unwrap()
    }

    /// Connects with more options in the URL.
    fn connect_with(&self, options: &str) -> sessionproof::Result<Box<dyn SessionRepo>> {
        let separator = if url().contains('?') { '&' } else { '?' };
        Postgres::new(&format!("{}{separator}{options}", url()))?.connect(&self.place)
    }

    /// Runs SQL in which `sessionproof_fixture` stands for the schema. Gives each first column.
    fn sql(&mut self, sql: &str) -> Vec<String> {
        let messages = self.admin.simple_query(&sql.replace("sessionproof_fixture", &self.schema));
        let first = |message| match message {
            postgres::SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
            _ => None,
        };
        messages.unwrap().into_iter().filter_map(first).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.admin.batch_execute("ROLLBACK");
        let _ = self.admin.batch_execute(&format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema));
    }
}
