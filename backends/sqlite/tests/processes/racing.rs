use std::process::Stdio;

use sessionproof::{Backend, Place};
use sessionproof_sqlite::Sqlite;
use tempfile::tempdir;

use crate::child::{self, Pipes, SESSION};

pub fn start_one_store() {
    let (mut processes, mut children) = (Vec::new(), Vec::new());
    for _ in 0..8 {
        let mut command = child::command("wal_full");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        children.push(Pipes::new(process.stdin.take().unwrap(), process.stdout.take().unwrap()));
        processes.push(process);
    }
    for _ in 0..20 {
        let dir = tempdir().unwrap();
        let path = dir.path().display();
        for (number, child) in children.iter_mut().enumerate() {
            child.send(&format!("connect {path}\ncreate\ncommit e{number}\ndisconnect"));
        }
        for child in &mut children {
            assert_eq!([(); 4].map(|()| child.reply()), ["ok"; 4]);
        }
        let mut store = Sqlite::new().connect(&Place::new(dir.path(), "")).unwrap();
        let mut ids: Vec<_> = store.entries(SESSION).unwrap().into_iter().map(|e| e.id).collect();
        ids.sort();
        assert_eq!(ids, ["e0", "e1", "e2", "e3", "e4", "e5", "e6", "e7"]);
    }
    drop(children);
    for mut process in processes {
        assert!(process.wait().unwrap().success());
    }
}
