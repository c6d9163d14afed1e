//! Following the cursors of a paged listing.

use super::{Driver, Verdict};
use crate::history::Outcome;
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::{Page, Result};

/// A page may be empty, but a listing with this many empty pages in a row is taken to have no end.
const MOST_EMPTY_PAGES: usize = 1_000;

impl Driver<'_> {
    /// Makes a call. For a page of sessions it reads the later pages too, and gives them as one list.
    pub fn ask(&mut self, text: &str, call: &Call) -> Verdict<Result<Reply>> {
        let Call::ListPage { page } = call else { return self.link.call(text, call) };
        let (mut page, mut sessions, mut empty_pages) = (page.clone(), Vec::new(), 0);
        loop {
            let call = Call::ListPage { page: page.clone() };
            let result = self.link.call(text, &call)?;
            let Ok(Reply::Listing(listing)) = &result else { return Ok(result) };
            self.judge_quietly(text, &call, &result, Tolerance::Strict)?;
            empty_pages = if listing.sessions.is_empty() { empty_pages + 1 } else { 0 };
            sessions.extend_from_slice(&listing.sessions);
            // With more sessions than there are, the list is wrong already, and may go round for ever.
            if listing.next.is_none() || sessions.len() > self.known.model.most_sessions() {
                return Ok(Ok(Reply::Sessions(sessions)));
            } else if empty_pages == MOST_EMPTY_PAGES {
                self.link.history.step(text, Outcome::NoAnswer);
                let cause =
                    format!("{MOST_EMPTY_PAGES} pages in a row were empty, and had a `next`.");
                return Err(self.link.history.fail("pages-without-end", cause));
            }
            page = Page::new(page.limit, listing.next.clone());
        }
    }
}
