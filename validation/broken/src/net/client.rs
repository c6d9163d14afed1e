//! A store on the list server. [`Flaw`] lists what it can get wrong.

use std::io::{self, BufRead, BufReader, Write as _};
use std::net::TcpStream;
use std::time::Duration;

use sessionproof::Capability::{AtomicCommit, Delete, Pop, Server};
use sessionproof::{
    Backend, Claims, Durability, Entry, Error, ErrorKind, Place, Receipt, Result, SessionRepo,
    Write, Writers,
};

use super::server::{Command, END, Request};

const VERSION: &str = "version";

/// The catalogue describes each.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    SwallowsWriteErrors,
    FailedReadIsEmpty,
    Retries,
    BrokenLinkIsBusy,
    RequestForEachEntry,
    PipelinesEntries,
    HangUpEndsReply,
    KeepsLinkAfterTimeout,
    NeverReconnects,
    CommitRewrites,
    PopRewrites,
    SetUpClears,
    SetUpFailsIfDone,
}

#[derive(Clone, Copy)]
pub(super) struct Lists {
    pub flaw: Option<Flaw>,
    /// How long it waits for a reply.
    pub timeout: Option<Duration>,
}

impl Backend for Lists {
    fn name(&self) -> String {
        "lists".into()
    }

    fn claims(&self) -> Claims {
        let claims = Claims::new(Durability::Power).writers(Writers::Many);
        claims.with([Server, AtomicCommit, Delete, Pop])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let mut client = Client { design: *self, place: place.clone(), link: None };
        if client.send(VERSION, &[Command::Read])?.is_empty() {
            if client.has(Flaw::SetUpClears) {
                client.send(VERSION, &[Command::DropSpace])?;
            }
            let earlier = client.send(VERSION, &[Command::Append(vec!["1".into()])])?;
            if client.has(Flaw::SetUpFailsIfDone) && earlier != ["0"] {
                return Err(Error::io("the schema already exists"));
            }
        }
        Ok(Box::new(client))
    }

    fn destroy(&self, place: &Place) -> Result<()> {
        let mut client = Client { design: *self, place: place.clone(), link: None };
        client.send(VERSION, &[Command::DropSpace]).map(drop)
    }
}

struct Client {
    design: Lists,
    place: Place,
    link: Option<BufReader<TcpStream>>,
}

impl Client {
    fn has(&self, flaw: Flaw) -> bool {
        self.design.flaw == Some(flaw)
    }

    fn dial(&self) -> io::Result<BufReader<TcpStream>> {
        let address = self.place.host.as_deref().zip(self.place.port);
        let link =
            TcpStream::connect(address.ok_or_else(|| io::Error::other("it needs a server"))?)?;
        link.set_nodelay(true)?;
        link.set_read_timeout(self.design.timeout)?;
        Ok(BufReader::new(link))
    }

    /// Sends the commands together, and gives the reply to the last.
    fn exchange(&mut self, list: &str, commands: &[Command]) -> io::Result<Vec<String>> {
        let mut requests = String::new();
        for command in commands.iter().cloned() {
            let request =
                Request { space: self.place.namespace.clone(), list: list.into(), command };
            requests += &(serde_json::to_string(&request)? + "\n");
        }
        let mut link = self.link.take().map_or_else(|| self.dial(), Ok)?;
        let sent = link.get_mut().write_all(requests.as_bytes());
        let reply =
            sent.and_then(|()| commands.iter().try_fold(Vec::new(), |_, _| self.reply(&mut link)));
        let keeps_it = reply.as_ref().err().is_none_or(|error| {
            let timed_out = error.kind() == io::ErrorKind::WouldBlock;
            self.has(Flaw::NeverReconnects) || (timed_out && self.has(Flaw::KeepsLinkAfterTimeout))
        });
        self.link = keeps_it.then_some(link);
        reply
    }

    fn reply(&self, link: &mut impl BufRead) -> io::Result<Vec<String>> {
        let mut items = Vec::new();
        loop {
            let mut line = String::new();
            link.read_line(&mut line)?;
            match line.strip_suffix('\n') {
                Some(_) if line == END => return Ok(items),
                Some(item) => items.push(item.to_owned()),
                None if self.has(Flaw::HangUpEndsReply) && !items.is_empty() => return Ok(items),
                None => return Err(io::Error::other("the server hung up")),
            }
        }
    }

    fn send(&mut self, list: &str, commands: &[Command]) -> Result<Vec<String>> {
        match self.exchange(list, commands) {
            Err(_) if self.has(Flaw::Retries) => Ok(self.exchange(list, commands)?),
            Err(_) if self.has(Flaw::BrokenLinkIsBusy) => {
                Err(Error::new(ErrorKind::Busy, "try again"))
            }
            reply => Ok(reply?),
        }
    }

    fn on_log(&mut self, session: &str, commands: &[Command]) -> Result<Vec<String>> {
        self.send(&format!("log {session}"), commands)
    }
}

impl SessionRepo for Client {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let line = |write: &Write| match write {
            Write::Entry(entry) => Ok(serde_json::to_string(entry)?),
            _ => Err(Error::new(ErrorKind::Unsupported, "only entries are stored")),
        };
        let lines: Vec<_> = writes.iter().map(line).collect::<Result<_>>()?;
        let each: Vec<_> = lines.iter().map(|line| Command::Append(vec![line.clone()])).collect();
        match self.design.flaw {
            Some(Flaw::SwallowsWriteErrors) => _ = self.on_log(session, &[Command::Append(lines)]),
            Some(Flaw::PipelinesEntries) => _ = self.on_log(session, &each)?,
            Some(Flaw::RequestForEachEntry) => {
                each.chunks(1).try_for_each(|one| self.on_log(session, one).map(drop))?;
            }
            Some(Flaw::CommitRewrites) => {
                let log = self.on_log(session, &[Command::Read])?;
                self.on_log(session, &[Command::Replace([log, lines].concat())])?;
            }
            _ => _ = self.on_log(session, &[Command::Append(lines)])?,
        }
        Ok(None)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        match self.on_log(session, &[Command::Read]) {
            Err(_) if self.has(Flaw::FailedReadIsEmpty) => Ok(Vec::new()),
            lines => lines?.iter().map(|line| Ok(serde_json::from_str(line)?)).collect(),
        }
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.on_log(session, &[Command::Replace(Vec::new())]).map(drop)
    }

    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        let rewrites = self.has(Flaw::PopRewrites);
        let mut log =
            self.on_log(session, &[if rewrites { Command::Read } else { Command::Pop }])?;
        let last = log.pop();
        if rewrites {
            self.on_log(session, &[Command::Replace(log)])?;
        }
        Ok(last.map(|line| serde_json::from_str(&line)).transpose()?)
    }
}
