use std::process::Command;

use super::{masked, masked_line, remember_those_of};

#[test]
fn a_secret_is_recognised_by_its_form() {
    for (text, shown) in [
        ("no postgres://app:p%40ss@db.invalid/x here", "no postgres://app:***@db.invalid/x here"),
        ("redis://:a/b@c?d@127.0.0.1:1 and x://u:v@w", "redis://:***@127.0.0.1:1 and x://u:***@w"),
        ("https://h/x?authToken=abc&page=2", "https://h/x?authToken=***&page=2"),
        ("host=h password='a b' user=u", "host=h password=*** user=u"),
        ("ran `x --api-key  abc --fast`", "ran `x --api-key  *** --fast`"),
        ("['DB_PASS=abc', 'next']", "['DB_PASS=***', 'next']"),
        ("Authorization: Bearer abc.def", "Authorization: Bearer ***"),
        ("é --token=ü\\", "é --token=***"),
    ] {
        assert_eq!(masked(text), shown);
        assert_eq!(masked(shown), shown);
    }
}

#[test]
fn what_only_looks_like_a_secret_is_shown() {
    for text in [
        "postgres://app@db.invalid:5432/x",
        "http://127.0.0.1:80/users/a@b http://[::1]/a@b",
        "set s1 key=k MAX_TOKENS=100 PWD=/srv TOKENIZERS_PARALLELISM=false",
        "x --password-file p.txt --no-password store.py --token --fast --secret=",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_commands_secrets_are_masked_however_a_store_quotes_them() {
    let mut command = Command::new("store");
    command.args(["--password", "it's \"w1\"", "x://u:w2%2Fw2@h", "--api-token=w3 w3"]);
    command.args(["-c", "sh -c 'exec store --secret \"w4 w4\"'"]);
    remember_those_of(command.env("PGPASSWORD", "swordfish").env("A_KEY", "w5w5\nw6w6"));
    for quoted in
        ["it's \"w1\"", r#"it's \"w1\""#, r#"it\'s "w1""#, "w2/w2", "w3 w3", "w4 w4", "w6w6"]
    {
        assert_eq!(masked(&format!("denied: {quoted}.")), "denied: ***.");
    }
    assert_eq!(masked("swordfish, not swordfishes"), "***, not swordfishes");
}

#[test]
fn a_password_that_is_a_word_of_the_contract_spoils_no_report() {
    remember_those_of(Command::new("store").args(["--password", "commit", "--token", "e1"]));
    assert_eq!(masked("commit s1 e1"), "commit s1 e1");
    assert_eq!(masked("['--password', 'commit']"), "['--password', '***']");
}

#[test]
fn a_rerun_line_says_what_to_put_back() {
    let line = "run --server 'redis --requirepass \"a b\"' -- env MY_TOKEN='c d' x --password 'e f' y://u:g@h";
    let shown = masked_line(line.to_owned());
    let (command, advice) = shown.split_once("   # ").unwrap();
    let words = [
        "run",
        "--server",
        "redis --requirepass ***",
        "--",
        "env",
        "MY_TOKEN=***",
        "x",
        "--password",
        "***",
        "y://u:***@h",
    ];
    assert_eq!(shlex::split(command).unwrap(), words);
    assert_eq!(
        advice,
        "in place of ***, put back: --requirepass, MY_TOKEN, --password, the password in the URL"
    );
    assert_eq!(shlex::split(&masked(&shown)).unwrap().len(), words.len());
    assert_eq!(masked_line("SEED=1 cargo test ::a".to_owned()), "SEED=1 cargo test ::a");
}
