//! An async session store on SQLite. It knows nothing of sessionproof.

use std::fs::File;
use std::path::Path;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{Connection, Result, SqliteConnection};

/// An item's id, parent, type and JSON text.
pub type Item = (String, Option<String>, String, String);

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS items (
        position INTEGER PRIMARY KEY,
        session TEXT NOT NULL, id TEXT NOT NULL, parent TEXT, type TEXT NOT NULL, json TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS items_by_session ON items (session, position)";

/// A connection to the store.
pub struct Store(SqliteConnection);

impl Store {
    /// Opens the database, and makes it if need be.
    pub async fn open(file: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full);
        let mut connection = SqliteConnection::connect_with(&options).await?;
        sqlx::raw_sql(SCHEMA).execute(&mut connection).await?;
        // SQLite syncs the name of its WAL too, but goes on if it cannot open the folder.
        File::open(std::path::absolute(file)?.with_file_name("."))?.sync_all()?;
        Ok(Self(connection))
    }

    /// Adds all of the items, or none.
    pub async fn append(&mut self, session: &str, items: Vec<Item>) -> Result<()> {
        // After a disk error SQLite may roll back by itself. A sqlx `Transaction` then loses count
        // of its nesting, and a later commit is acknowledged without being written.
        let appended = self.insert_and_commit(session, items).await;
        if appended.is_err() {
            // This fails if SQLite has rolled back already.
            _ = sqlx::raw_sql("ROLLBACK").execute(&mut self.0).await;
        }
        appended
    }

    async fn insert_and_commit(&mut self, session: &str, items: Vec<Item>) -> Result<()> {
        sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut self.0).await?;
        for (id, parent, kind, json) in items {
            let insert = sqlx::query("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)");
            let insert = insert.bind(session).bind(id).bind(parent).bind(kind).bind(json);
            insert.execute(&mut self.0).await?;
        }
        sqlx::raw_sql("COMMIT").execute(&mut self.0).await.map(drop)
    }

    /// A session's items, oldest first.
    pub async fn read(&mut self, session: &str) -> Result<Vec<Item>> {
        let select = "SELECT id, parent, type, json FROM items WHERE session = ? ORDER BY position";
        sqlx::query_as(select).bind(session).fetch_all(&mut self.0).await
    }

    /// Waits until the database is closed.
    pub async fn close(self) -> Result<()> {
        self.0.close().await
    }
}
