//! A transaction that cannot be left open.

use sessionproof_core::Result;

use crate::{Access, Driver, Param, Row};

/// Rolls back when dropped, unless it was committed.
pub(crate) struct Transaction<'a> {
    driver: &'a mut dyn Driver,
    owner: &'a str,
    access: Access,
    committed: bool,
}

impl<'a> Transaction<'a> {
    pub fn run<T>(
        driver: &'a mut dyn Driver,
        owner: &'a str,
        access: Access,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut transaction = Self { driver, owner, access, committed: false };
        transaction.driver.begin(access)?;
        let outcome = work(&mut transaction)?;
        transaction.driver.commit()?;
        transaction.committed = true;
        Ok(outcome)
    }

    /// Whose sessions it may touch.
    pub fn owner(&self) -> Param<'a> {
        self.owner.into()
    }

    pub fn access(&self) -> Access {
        self.access
    }

    pub fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64> {
        self.driver.execute(sql, params)
    }

    pub fn all<T>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        decode: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.driver.query(sql, params, &mut |row| decode(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    pub fn one<T>(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        decode: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, decode)?.pop())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.committed {
            self.driver.rollback();
        }
    }
}
