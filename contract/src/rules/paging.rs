//! A paged listing of sessions that change meanwhile.

use super::Table;
use crate::Page;
use crate::harness::{Context, Verdict};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;

pub(super) const RULES: Table = &[("paging.stable", stable)];

fn stable(cx: &Context) -> Verdict {
    let mut driver = cx.fast_driver()?;
    for number in 1..=7 {
        driver.steps(format!("create s{number}\ncommit s{number} e1"))?;
    }
    driver.settle()?;
    let text = "list limit=3  # the first page";
    let first = Call::ListPage { page: Page::new(3, None) };
    let result = driver.link.call(text, &first)?;
    driver.judge(text, &first, &result, Tolerance::Strict)?;
    let Ok(Reply::Listing(listing)) = result else { unreachable!("the model accepts only a page") };
    for meta in &listing.sessions {
        driver.steps(format!("delete {}", meta.id))?;
    }
    driver.settle()?;
    if listing.next.is_none() {
        return Err(driver
            .link
            .history
            .fail("no-next-page", "Expected a `next`, since there are 7 sessions."));
    }
    // The later pages now hold all that is left.
    let rest = Call::ListPage { page: Page::new(3, listing.next) };
    driver.call("list limit=3  # the later pages", &rest, Tolerance::Strict).map(drop)
}
