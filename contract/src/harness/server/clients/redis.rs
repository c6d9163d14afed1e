//! Redis, through its inline commands.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use super::RowCounts;

/// A key that expires goes by itself, and is not counted.
const COUNT: &str = "\
    local sizes = {list='LLEN', hash='HLEN', set='SCARD', zset='ZCARD', stream='XLEN'} \
    local totals, lines = {}, '' \
    for _, key in ipairs(redis.call('KEYS', '*')) do \
        local kind = redis.call('TYPE', key).ok \
        local size = sizes[kind] and redis.call(sizes[kind], key) or 1 \
        totals[kind] = (totals[kind] or 0) + (redis.call('TTL', key) < 0 and size or 0) \
    end \
    for kind, total in pairs(totals) do lines = lines .. ' ' .. kind .. '=' .. total end \
    return lines";

pub fn has_loaded(address: SocketAddr, password: &str) -> io::Result<bool> {
    Ok(ask(address, password, "PING", Duration::from_secs(1))?.contains("+PONG"))
}

/// Keys have no tables, so their elements are counted by type.
pub fn count_rows(address: SocketAddr, password: &str) -> io::Result<RowCounts> {
    let replies = ask(address, password, &format!("EVAL \"{COUNT}\" 0"), Duration::from_secs(10))?;
    if let Some(error) = replies.lines().find(|it| it.starts_with('-')) {
        return Err(io::Error::other(error));
    }
    let counts = replies.split_whitespace().filter_map(|it| it.split_once('='));
    Ok(counts
        .filter_map(|(kind, rows)| {
            Some((format!("the keys of the type {kind}"), rows.parse().ok()?))
        })
        .collect())
}

fn ask(address: SocketAddr, password: &str, command: &str, limit: Duration) -> io::Result<String> {
    let (mut link, mut replies) = (TcpStream::connect(address)?, String::new());
    link.set_read_timeout(Some(limit))?;
    link.write_all(format!("AUTH {password}\r\n{command}\r\nQUIT\r\n").as_bytes())?;
    link.read_to_string(&mut replies)?;
    Ok(replies)
}
