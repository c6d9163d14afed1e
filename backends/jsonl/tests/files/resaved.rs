//! A log that an editor or git has saved again.

use bstr::ByteSlice;
use sessionproof::ErrorKind;

use crate::rig::{Rig, entry};

const BOM: &[u8] = "\u{feff}".as_bytes();

#[test]
fn crlf_a_bom_and_blank_lines_change_nothing() {
    let rig = Rig::three_commits();
    let (clean, expected) = (rig.bytes(), rig.connect().entries("s").unwrap());
    for file in [
        clean.replace("\n", "\r\n"),
        [BOM, &clean].concat(),
        clean.replace("\n", "\n\n"),
        [BOM, b"\r\n", &clean.replace("\n", "\r\n\r\n")].concat(),
    ] {
        assert_eq!(rig.ids_of(&file).unwrap().len(), 4);
        let mut repo = rig.connect();
        assert_eq!(repo.entries("s").unwrap(), expected);
        assert_eq!(repo.list().unwrap().len(), 1);
        assert_eq!(rig.bytes(), file);

        repo.commit("s", &[entry("e5")]).unwrap();
        assert!(rig.bytes().starts_with(&file));
        assert_eq!(rig.ids().unwrap(), ["e1", "e2", "e3", "e4", "e5"]);
    }
}

#[test]
fn an_open_connection_reads_a_file_saved_again_in_place() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    let expected = repo.entries("s").unwrap();
    std::fs::write(&rig.path, rig.bytes().replace("\n", "\r\n")).unwrap();
    assert_eq!(repo.entries("s").unwrap(), expected);
}

#[test]
fn blank_lines_count_in_line_numbers() {
    let rig = Rig::three_commits();
    let spaced = [b"\n", &rig.bytes().replace("\n", "\n\n")[..]].concat();
    rig.refuses(&spaced.replace("e4", "e5"), ErrorKind::Corrupt, 8);
    rig.refuses(&spaced.replace("created", "updated"), ErrorKind::Corrupt, 2);
}

#[test]
fn a_reformatted_or_transcoded_file_is_refused() {
    let rig = Rig::three_commits();
    let clean = rig.bytes();
    rig.refuses(&clean.replace(r#""text":"#, r#""text": "#), ErrorKind::Corrupt, 2);
    rig.refuses(&clean.replace("é", b"\xe9"), ErrorKind::Corrupt, 2);
    rig.refuses(&clean.replace("\n", "\r"), ErrorKind::Corrupt, 1);
}
