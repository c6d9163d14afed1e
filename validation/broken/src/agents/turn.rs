//! One turn of the small program. Each record is on the disk before anything depends on it.

use std::process::{self, Command};
use std::{io, thread};

use super::flaw::Flaw;
use super::log::{Folder, Log};
use super::model::{Answer, Model};
use super::record::{Call, Record, Reply};

const ATTEMPTS: usize = 3;
const UNKNOWN: &str = "The program stopped during this call, so its outcome is unknown.";

struct Session {
    log: Log,
    history: Vec<Record>,
    /// Records that a flaw has kept back.
    unsaved: Vec<Record>,
    has_a_file: bool,
    flaw: Flaw,
}

pub(super) fn run(model: &Model, flaw: Flaw, resumes: bool, message: &str) -> io::Result<()> {
    let folder = Folder::open(flaw)?;
    let mut session = Session::open(&folder, flaw, resumes)?;
    if flaw == Flaw::StoresOnCtrlC {
        let log = session.log.clone();
        let save =
            move || process::exit(log.append(&Record::Reply(Reply::default())).map_or(1, |()| 130));
        ctrlc::set_handler(save).map_err(io::Error::other)?;
    }
    session.close_open_calls()?;
    session.add(Record::Message(message.to_owned()))?;
    loop {
        let reply = session.ask(model, message)?;
        if reply.calls.is_empty() {
            session.add(Record::Reply(reply.clone()))?;
            println!("{}", reply.text);
            return Ok(());
        }
        session.run_calls(reply)?;
    }
}

fn run_tool(call: &Call) -> io::Result<Record> {
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments)?;
    let output = Command::new("sh")
        .args(["-c", arguments["command"].as_str().unwrap_or_default()])
        .output()?;
    Ok(Record::Result {
        call: call.id.clone(),
        text: String::from_utf8_lossy(&output.stdout).into(),
    })
}

impl Session {
    fn open(folder: &Folder, flaw: Flaw, resumes: bool) -> io::Result<Self> {
        let mut session = Self {
            log: folder.next(),
            history: Vec::new(),
            unsaved: Vec::new(),
            has_a_file: false,
            flaw,
        };
        if resumes && let Some(history) = folder.latest()?.load()? {
            (session.log, session.history, session.has_a_file) = (folder.latest()?, history, true);
        }
        if flaw == Flaw::SortsByKind {
            session.history.sort_by_key(|it| !matches!(it, Record::Message(_)));
        } else if flaw == Flaw::LoadsRepliesTwice {
            let copies = |it: &Record| {
                1 + usize::from(matches!(it, Record::Reply(reply) if reply.calls.is_empty()))
            };
            session.history =
                session.history.iter().flat_map(|it| vec![it.clone(); copies(it)]).collect();
        }
        Ok(session)
    }

    fn add(&mut self, record: Record) -> io::Result<()> {
        self.history.push(record.clone());
        let (is_result, is_last) = match &record {
            Record::Reply(reply) => (false, reply.calls.is_empty()),
            other => (matches!(other, Record::Result { .. }), false),
        };
        let has_calls = matches!(record, Record::Reply(_)) && !is_last;
        self.unsaved.extend(match (self.flaw, record) {
            (Flaw::StoresNoReplies, _) if is_last => None,
            (Flaw::StoresNoResults, _) if is_result => None,
            (Flaw::StoresOneCall, Record::Reply(mut reply)) => {
                reply.calls.truncate(1);
                Some(Record::Reply(reply))
            }
            (_, record) => Some(record),
        });
        let is_put_off = match self.flaw {
            Flaw::CallAfterItsTool | Flaw::CallInTheBackground => has_calls,
            Flaw::ResultsTogether | Flaw::ResultWithTheReply => is_result,
            Flaw::FirstTurnAtItsEnd => !self.has_a_file && !is_last,
            _ => false,
        };
        if is_put_off { Ok(()) } else { self.save() }
    }

    fn save(&mut self) -> io::Result<()> {
        let unsaved = std::mem::take(&mut self.unsaved);
        let had_a_file = std::mem::replace(&mut self.has_a_file, true);
        if !had_a_file || matches!(self.flaw, Flaw::NoLock | Flaw::StoresReplyAsItBegins) {
            return self.log.replace(&self.history);
        }
        unsaved.iter().try_for_each(|record| self.log.append(record))
    }

    /// Only the last reply can have calls without results.
    fn close_open_calls(&mut self) -> io::Result<()> {
        let is_answered = |call: &Call| {
            self.history.iter().any(|it| {
                matches!(it, Record::Result { call: id, text }
                    if *id == call.id && (self.flaw != Flaw::ClosesCallsAgain || text != UNKNOWN))
            })
        };
        let calls = self
            .history
            .iter()
            .flat_map(|it| if let Record::Reply(reply) = it { &reply.calls[..] } else { &[] });
        let open: Vec<_> = calls.filter(|it| !is_answered(it)).cloned().collect();
        for call in open {
            let result =
                |text: &str| Record::Result { call: call.id.clone(), text: text.to_owned() };
            match self.flaw {
                Flaw::LeavesCallsOpen => {}
                Flaw::RunsCallsAgain => self.add(run_tool(&call)?)?,
                Flaw::SaysNeverRan => self.add(result("The command was not run."))?,
                _ => self.add(result(UNKNOWN))?,
            }
        }
        Ok(())
    }

    fn ask(&mut self, model: &Model, message: &str) -> io::Result<Reply> {
        for _ in 0..ATTEMPTS {
            let on_open = || match self.flaw {
                Flaw::StoresReplyAsItBegins => self.log.append(&Record::Reply(Reply::default())),
                _ => Ok(()),
            };
            match (model.ask(&self.history, on_open)?, self.flaw) {
                (Answer::Whole(reply), _) => return Ok(reply),
                (Answer::Broken(reply), Flaw::KeepsBrokenReply) => {
                    self.add(Record::Reply(reply))?;
                    break;
                }
                (Answer::Unavailable, Flaw::RetriesTheTurn) => {
                    self.add(Record::Message(message.to_owned()))?
                }
                _ => {}
            }
        }
        Err(io::Error::other("the model gave no whole reply"))
    }

    fn run_calls(&mut self, reply: Reply) -> io::Result<()> {
        self.add(Record::Reply(reply.clone()))?;
        let mut saving = (self.flaw == Flaw::CallInTheBackground).then(|| {
            let (log, records) = (self.log.clone(), std::mem::take(&mut self.unsaved));
            thread::spawn(move || records.iter().try_for_each(|it| log.append(it)))
        });
        for call in &reply.calls {
            let result = run_tool(call)?;
            saving.take().and_then(|it| it.join().ok()).transpose()?;
            self.add(result)?;
        }
        if self.flaw == Flaw::ResultsTogether { self.save() } else { Ok(()) }
    }
}
