//! The schema of a namespace: making it, knowing it for ours, and dropping it.

use postgres::{Client, GenericClient, IsolationLevel, Transaction};
use sessionproof_core::{Error, ErrorKind, Result};

use crate::error::{commit_failed, failed};

/// With the longest namespace, a name stays within the 63 bytes past which PostgreSQL cuts it.
const PREFIX: &str = "sessionproof_";
const MAX_NAMESPACE: usize = 48;

/// The comment on a schema of ours, before its version.
const MARK: &str = "sessionproof store, format version ";
const FORMAT_VERSION: u64 = 2;
/// The column `id` becomes `name`: a connection of version 1 that is still open must fail, and not
/// reach every owner's rows.
const FROM_VERSION_1: &str = "
    ALTER TABLE main.sessions RENAME id TO name;
    ALTER TABLE main.sessions ADD owner bytea NOT NULL DEFAULT 'default';
    ALTER TABLE main.sessions ALTER owner DROP DEFAULT;
    DROP INDEX main.sessions_by_id;
    CREATE UNIQUE INDEX sessions_by_id ON main.sessions (sha256(owner), sha256(name));";

/// The first half of the key of our advisory locks.
const LOCK_CLASS: i32 = i32::from_be_bytes(*b"SPRF");

/// A schema's name, which is safe in SQL without quotes.
#[derive(Clone)]
pub(crate) struct Schema(String);

impl Schema {
    pub fn of(namespace: &str) -> Result<Self> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if namespace.len() > MAX_NAMESPACE || !namespace.bytes().all(allowed) {
            let rule = format!("at most {MAX_NAMESPACE} of a-z, 0-9 and _");
            let message = format!("the namespace {namespace:?} must be {rule}");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(Self(format!("{PREFIX}{namespace}")))
    }

    /// A statement of [`sessionproof_sql::Driver`], in PostgreSQL's dialect and for this schema.
    pub fn translate(&self, sql: &str) -> String {
        sql.replace('?', "$")
            // An index entry holds under 3 kB, and ids and keys can be longer.
            .replace("/*key*/", "sha256")
            .replace("/*lock*/", "FOR UPDATE")
            .replace("main.", &format!("{}.", self.0))
    }

    /// Makes the schema, or brings it to the newest version, in one transaction.
    pub fn ensure(&self, client: &mut Client) -> Result<()> {
        if self.version(client)? == Some(FORMAT_VERSION) {
            return Ok(());
        }
        let (name, mut transaction) = (&self.0, self.lock(client)?);
        let change = match self.version(&mut transaction)? {
            Some(FORMAT_VERSION) => return Ok(()),
            Some(_) => self.translate(FROM_VERSION_1),
            None => format!("CREATE SCHEMA {name}; {}", self.translate(include_str!("schema.sql"))),
        };
        let sql = format!("{change} COMMENT ON SCHEMA {name} IS '{MARK}{FORMAT_VERSION}'");
        transaction.batch_execute(&sql).map_err(failed)?;
        transaction.commit().map_err(commit_failed)
    }

    /// Drops the schema, if it is there.
    pub fn destroy(&self, client: &mut Client) -> Result<()> {
        let mut transaction = self.lock(client)?;
        if self.version(&mut transaction)?.is_some() {
            // CASCADE would also take other people's tables in it, and their views of it.
            let tables = self.translate("main.sessions, main.log, main.state");
            let sql = format!("DROP TABLE IF EXISTS {tables}; DROP SCHEMA {}", self.0);
            transaction.batch_execute(&sql).map_err(failed)?;
        }
        transaction.commit().map_err(commit_failed)
    }

    /// A transaction that is alone in making or dropping this schema, and sees what others did.
    fn lock<'a>(&self, client: &'a mut Client) -> Result<Transaction<'a>> {
        let builder = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
        let mut transaction = builder.start().map_err(failed)?;
        let sql = format!("SELECT pg_advisory_xact_lock({LOCK_CLASS}, hashtext('{}'))", self.0);
        transaction.batch_execute(&sql).map_err(failed)?;
        Ok(transaction)
    }

    /// The schema's format version, or none if it is absent. One that is not ours is refused.
    fn version(&self, client: &mut impl GenericClient) -> Result<Option<u64>> {
        let name = &self.0;
        let sql =
            "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = $1";
        let Some(row) = client.query_opt(sql, &[name]).map_err(failed)? else {
            return Ok(None);
        };
        let comment: Option<&str> = row.try_get(0).map_err(failed)?;
        let message = match comment.and_then(|text| text.strip_prefix(MARK)?.parse().ok()) {
            Some(version @ 1..=FORMAT_VERSION) => return Ok(Some(version)),
            Some(version) if version > FORMAT_VERSION => format!(
                "the schema {name} has format version {version}, which is newer than this \
                 program, which reads {FORMAT_VERSION}"
            ),
            _ => format!("the schema {name} was not made by sessionproof; use another namespace"),
        };
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}
