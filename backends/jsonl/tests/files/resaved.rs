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

/// As an editor leaves the file, or a power loss while its newline was being put back.
fn without_the_last_newline(clean: &[u8]) -> [Vec<u8>; 5] {
    let (bare, crlf) = (clean.trim_ascii_end(), clean.replace("\n", "\r\n"));
    [
        bare.to_vec(),
        crlf.trim_ascii_end().to_vec(),
        crlf[..crlf.len() - 1].to_vec(),
        [bare, &[0]].concat(),
        [bare, &[0; 4096]].concat(),
    ]
}

#[test]
fn a_last_line_without_its_newline_is_kept_and_ended_by_the_next_write() {
    let (empty, imported) = (Rig::empty(), Rig::three_commits());
    empty.connect().create("s").unwrap();
    let log = imported.connect().export("s").unwrap();
    imported.connect().import("s", &log).unwrap();
    // The last line is a commit, the header, and one that was published with the header.
    for rig in [Rig::three_commits(), empty, imported] {
        let (clean, ids) = (rig.bytes(), rig.ids().unwrap());
        for file in without_the_last_newline(&clean) {
            let text = file.trim_end_with(|it| it == '\0');
            assert_eq!(rig.ids_of(&file).unwrap(), ids);
            assert_eq!(rig.connect().list().unwrap().len(), 1);
            assert_eq!(rig.bytes(), text);

            let (mut writer, mut peer) = (rig.connect(), rig.connect());
            peer.open("s").unwrap();
            writer.commit("s", &[entry("e5")]).unwrap();
            peer.commit("s", &[entry("e6")]).unwrap();
            assert!(rig.bytes().starts_with(&[text, b"\n{"].concat()));
            assert_eq!(rig.ids().unwrap(), [&ids[..], &["e5".into(), "e6".into()]].concat());
            // The first edit copies the file under another header.
            assert_eq!(writer.pop("s").unwrap().unwrap().id, "e6");
            assert_eq!(peer.entries("s").unwrap().len(), ids.len() + 1);
            assert_eq!(rig.lines().len(), clean.lines().count() + 3);
        }
    }
}

#[test]
fn an_open_connection_keeps_a_line_whose_newline_is_stripped() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    repo.open("s").unwrap();
    std::fs::write(&rig.path, rig.bytes().trim_ascii_end()).unwrap();
    repo.commit("s", &[entry("e5")]).unwrap();
    assert_eq!(rig.ids().unwrap(), ["e1", "e2", "e3", "e4", "e5"]);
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
