//! A server of named lists, so that the self-test needs no database.
//!
//! A request is one line of JSON. Its reply is a line for each item, and then [`END`].

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread;

use serde::{Deserialize, Serialize};

pub(super) const END: &str = "end\n";
pub(super) const KEEPS_SYNCED: &str = "synced";
pub(super) const KEEPS_UNSYNCED: &str = "unsynced";
pub(super) const KEEPS_NOTHING: &str = "nothing";

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub space: String,
    pub list: String,
    pub command: Command,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Command {
    Read,
    /// Gives the length that the list had.
    Append(Vec<String>),
    Replace(Vec<String>),
    /// Gives the item that it removed.
    Pop,
    DropSpace,
}

struct Lists {
    spaces: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    log: Option<File>,
    syncs: bool,
}

/// Serves until it is killed. It `keeps` a log that is `synced` or `unsynced`, or
/// `nothing`.
///
/// # Errors
/// If the folder or the listener cannot be used.
pub fn list_server(dir: &Path, listener: TcpListener, keeps: &str) -> io::Result<()> {
    let mut lists = Lists { spaces: BTreeMap::new(), log: None, syncs: keeps == KEEPS_SYNCED };
    if keeps != KEEPS_NOTHING {
        lists.recover(dir)?;
    }
    let lists = Mutex::new(lists);
    thread::scope(|scope| {
        for client in listener.incoming() {
            let client = client?;
            scope.spawn(|| answer_all(client, &lists));
        }
        Ok(())
    })
}

fn answer_all(client: TcpStream, lists: &Mutex<Lists>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (mut requests, mut line) = (BufReader::new(&client), String::new());
    while requests.read_line(&mut line)? > 0 && line.ends_with('\n') {
        let items = lists.lock().unwrap_or_else(PoisonError::into_inner).answer(&line)?;
        let reply: String = items.into_iter().map(|item| item + "\n").collect();
        (&client).write_all((reply + END).as_bytes())?;
        line.clear();
    }
    Ok(())
}

impl Lists {
    fn recover(&mut self, dir: &Path) -> io::Result<()> {
        let mut log = File::options().read(true).append(true).create(true).open(dir.join("log"))?;
        let (mut bytes, mut whole) = (Vec::new(), 0);
        log.read_to_end(&mut bytes)?;
        for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|it| it.ends_with(b"\n")) {
            let Ok(request) = serde_json::from_slice(line) else { break };
            self.apply(request);
            whole += line.len() as u64;
        }
        log.set_len(whole)?;
        log.sync_all()?;
        File::open(dir)?.sync_all()?;
        self.log = Some(log);
        Ok(())
    }

    fn answer(&mut self, line: &str) -> io::Result<Vec<String>> {
        let request: Request = serde_json::from_str(line)?;
        if let Some(log) = self.log.as_mut().filter(|_| !matches!(request.command, Command::Read)) {
            log.write_all(line.as_bytes())?;
            if self.syncs {
                log.sync_data()?;
            }
        }
        Ok(self.apply(request))
    }

    fn apply(&mut self, Request { space, list, command }: Request) -> Vec<String> {
        let list = self.spaces.entry(space.clone()).or_default().entry(list).or_default();
        match command {
            Command::Read => return list.clone(),
            Command::Pop => return Vec::from_iter(list.pop()),
            Command::Append(items) => {
                let length = list.len();
                list.extend(items);
                return vec![length.to_string()];
            }
            Command::Replace(items) => *list = items,
            Command::DropSpace => _ = self.spaces.remove(&space),
        }
        Vec::new()
    }
}
