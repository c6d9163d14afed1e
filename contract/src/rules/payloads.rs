//! Payloads that must be kept, and those that must be kept or refused.

use super::Table;
use crate::harness::{Context, Driver, Stop, Verdict};
use crate::layer::Call;
use crate::model::Tolerance;
use crate::{Entry, Payload};

pub(super) const RULES: Table = &[
    ("payload.ordinary", ordinary),
    ("payload.nul", |cx| awkward(cx, NUL)),
    ("payload.line-breaks", |cx| awkward(cx, LINE_BREAKS)),
    ("payload.surrogates", |cx| awkward(cx, SURROGATES)),
    ("payload.lookalikes", |cx| awkward(cx, LOOKALIKES)),
    ("payload.unicode", |cx| awkward(cx, UNICODE)),
    ("payload.falsy", |cx| awkward(cx, FALSY)),
    ("payload.scalars", |cx| awkward(cx, SCALARS)),
    ("payload.floats", floats),
    ("payload.exact-numbers", |cx| awkward(cx, EXACT_NUMBERS)),
    ("payload.nesting", |cx| awkward(cx, &[nested(100), nested(200), nested(1_100)])),
    ("payload.large", |cx| awkward(cx, &[long_text(1 << 20), long_text(5 << 20)])),
    ("payload.markers", |cx| awkward(cx, MARKERS)),
    ("payload.last", last),
    ("payload.verbatim", verbatim),
    ("payload.values", |cx| by_another_path(cx, |n, it| format!("set(ui k{n} {it})"), &[])),
    ("payload.elements", |cx| by_another_path(cx, |_, it| format!("append(queue q {it})"), &[])),
    ("payload.projections", |cx| {
        by_another_path(cx, |n, it| format!("project(p{n} source=e1 order=1 {it})"), &[])
    }),
    ("payload.forks", |cx| by_another_path(cx, as_entry, &["fork s1 s2"])),
    ("payload.transfer", |cx| by_another_path(cx, as_entry, &["export s1", "import s2"])),
];

const ORDINARY: &[&str] = &[
    r#"{"role":"user","content":"Grüße, привет, مرحبا, 你好 👋🏽"}"#,
    r#"{"role":"user","content":"\u00e9 \ud83d\ude00"}"#,
    r#"{"role":"assistant","content":"```sh\n\techo \"it's\" 100% $HOME ${x} C:\\new\\table\n```\n"}"#,
    r#"{"role":"user","content":"'); DROP TABLE entries; -- ? :id $1 %s <b>&amp;</b>"}"#,
    r#"{"role":"assistant","calls":[{"name":"find","arguments":{"path":"a/b","depth":3,"ratio":-0.5,"all":true}}]}"#,
    r#"{"role":"tool","content":"{\"nested\":\"json\",\"list\":[1,2]}","at":1767225600123}"#,
];

const NUL: &[&str] = &[
    r#"{"text":"a\u0000b"}"#,
    r#"{"a\u0000b":1,"a\u0000c":2}"#,
    r#"{"text":"\u0000"}"#,
    "{\"text\":\"\\u0001\\b\\u001a\\u001b[31m\u{7f}\"}",
];

const LINE_BREAKS: &[&str] = &[
    "{\"text\":\"a\u{2028}b\"}",
    "{\"text\":\"a\u{2029}b\"}",
    "{\"text\":\"a\u{85}b\"}",
    r#"{"text":"a\u2028b\u2029c\u0085d"}"#,
    r#"{"text":"a\r\nb\rc\n\nd\u000b\f\u001c\u001e\n"}"#,
    "{\n  \"text\": \"printed prettily\"\n}",
    "{\r\n\"a\":\r1}\n",
];

const SURROGATES: &[&str] = &[
    r#"{"text":"cut \ud83d"}"#,
    r#"{"text":"\ude00 cut"}"#,
    r#"{"text":"\ude00\ud83d"}"#,
    r#"{"\ud800":1}"#,
];

const LOOKALIKES: &[&str] = &[
    r#"{"text":"write \\u0000 for NUL"}"#,
    r#"{"text":"[\\ud800-\\udfff]"}"#,
    r#"{"text":"\\\\ud83d \\n \\x00 \\v \\"}"#,
    r#"{"text":"%00 &#0; \\0"}"#,
];

const UNICODE: &[&str] = &[
    "{\"text\":\"\u{feff}a\u{feff}b\"}",
    "{\"\u{feff}k\":1,\"k\":2}",
    "{\"text\":\"\u{fffd} \u{fffe} \u{ffff} \u{10ffff}\"}",
    "{\"\u{e9}\":\"e\u{301}\",\"e\u{301}\":\"\u{212b} \u{fb01}\"}",
    "{\"text\":\"  \u{a0}\u{200b}\u{202e}edges \\t \"}",
];

const FALSY: &[&str] = &[
    r#"{"a":false,"b":0,"c":"","d":null}"#,
    r#"{"a":[],"b":{},"c":[null,false,0,"",[],{}],"d":{"e":null}}"#,
    r#"{"":1,"a":"null","b":"false","c":"0"}"#,
    "{}",
];

const SCALARS: &[&str] = &[
    "null",
    "false",
    "0",
    r#""""#,
    "[]",
    "true",
    "1.5",
    r#""text""#,
    r#""123""#,
    r#""{\"a\":1}""#,
    "[1,[2]]",
];

const EXACT_NUMBERS: &[&str] = &[
    r#"{"n":9007199254740993,"m":-9007199254740993}"#,
    r#"{"n":9223372036854775807,"m":18446744073709551615}"#,
    r#"{"n":18446744073709551617}"#,
    r#"{"n":123456789012345678901234567890123456789012345}"#,
];

const MARKERS: &[&str] = &[
    r#"{"data":{"type":"Buffer","data":[1,2]}}"#,
    r#"{"a":{"$date":1},"b":{"$oid":"x"},"c":{"$ref":"/a"},"d.e":1}"#,
    r#"{"a":{"__type":"Date","value":"x"},"b":{"__class__":"x"},"c":{"py/tuple":[1]}}"#,
    r#"{"a":{"lc":1,"type":"constructor","id":["x"],"kwargs":{}}}"#,
    r#"{"a":{"$serde_json::private::Number":"1"},"b":{"$serde_json::private::RawValue":"1"}}"#,
    r#"{"__proto__":{"a":1},"constructor":{"b":2},"toJSON":3}"#,
    r#"{"a":"2026-01-02T03:04:05+01:00","b":"NaN","c":"undefined","d":"123n"}"#,
    r#"{"id":"other","parent":"none","type":"header","kind":"header","seq":1,"timestamp":2,"version":99}"#,
    // Bytes, as Strands, Node libraries, keyv, Convex and Python's codecs mark them.
    r#"{"image":{"__bytes_encoded__":true,"data":"aGk="}}"#,
    r#"{"__bytes_encoded__":true,"data":"aGk="}"#,
    r#"{"a":{"type":"Buffer","data":"aGk="},"b":{"type":"Uint8Array","data":[1]},"c":{"0":1,"1":2}}"#,
    r#"{"a":":base64:aGk=","b":":text","c":"base64:aGk=","d":"data:image/png;base64,aGk="}"#,
    r#"{"a":{"$bytes":"aGk="},"b":{"__bytes__":"aGk="},"c":{"__type":"Uint8Array","data":"aGk="}}"#,
    // MongoDB's extended JSON.
    r#"{"a":{"$date":"2026-01-02T03:04:05Z"},"b":{"$oid":"0123456789abcdef01234567"}}"#,
    r#"{"a":{"$binary":{"base64":"aGk=","subType":"00"}},"b":{"$numberLong":"1"},"c":{"$undefined":true}}"#,
    // LangChain and LangGraph.
    r#"{"a":{"lc":2,"type":"constructor","id":["builtins","set"],"args":[[1]]},"b":{"lc":2,"type":"undefined"}}"#,
    r#"{"a":{"lc":1,"type":"constructor","id":["langchain","schema","messages","HumanMessage"],"kwargs":{"content":"hi"}}}"#,
    // superjson, the reviver for a Map, Prisma, Firestore and DynamoDB.
    r#"{"json":{"a":"2026-01-02T03:04:05.000Z"},"meta":{"values":{"a":["Date"]}}}"#,
    r#"{"a":{"dataType":"Map","value":[["k",1]]},"b":{"$type":"BigInt","value":"1"}}"#,
    r#"{"a":{"_seconds":1,"_nanoseconds":2},"b":{"S":"x"},"c":{"N":"1"}}"#,
    // jsonpickle, Kombu and Flask.
    r#"{"a":{"py/b64":"aGk="},"b":{"py/set":[1]},"c":{" t":[1]},"d":{" b":"aGk="}}"#,
    r#"{"a":{"__type__":"datetime","__value__":"2026-01-02T03:04:05"},"b":{"__datetime__":"2026-01-02T03:04:05"}}"#,
    // Json.NET, Transit and React's server components.
    r#"{"a":{"$id":"1","$values":[1]},"b":{"$ref":"1"},"c":"/Date(1)/"}"#,
    r#"{"a":"~:k","b":"~~x","c":["^ ","k",1],"d":"$undefined","e":"$n1","f":"$$x"}"#,
];

const SPELLINGS: &[&str] =
    &[r#"{"b": 1,  "a": [ 1.0, 1e2, -0, 0.10 ]}"#, r#"{"a":"\u0041\/é\u00E9"}"#];
const AMBIGUOUS: &[&str] = &[r#"{"a":1,"a":2}"#, r#"{"n":1e400,"m":1e-400}"#, " {\"a\":\t1} "];

fn nested(depth: usize) -> String {
    format!("{}1{}", r#"{"a":["#.repeat(depth / 2), "]}".repeat(depth / 2))
}

/// Characters of every width, so that some of them straddle any chunk's edge.
fn long_text(bytes: usize) -> String {
    const PIECE: &str = "aé€😀 line\\n.";
    format!(r#"{{"text":"{}"}}"#, PIECE.repeat(bytes / PIECE.len() + 1))
}

pub(super) fn all_awkward() -> impl Iterator<Item = String> {
    let listed = [
        ORDINARY,
        NUL,
        LINE_BREAKS,
        SURROGATES,
        LOOKALIKES,
        UNICODE,
        FALSY,
        SCALARS,
        EXACT_NUMBERS,
        MARKERS,
        SPELLINGS,
    ];
    listed.into_iter().flatten().map(|it| (*it).to_owned()).chain([nested(100), nested(200)])
}

/// One payload of each sort that stores are known to refuse.
pub(super) fn likely_refused() -> impl Iterator<Item = String> {
    let listed = [NUL[0], SURROGATES[0], SCALARS[0], EXACT_NUMBERS[3]].map(String::from);
    listed.into_iter().chain([nested(1_100)])
}

/// Says whether the entry was accepted. A step could not hold a payload with a line break.
fn commit(
    driver: &mut Driver,
    id: &str,
    parent: &str,
    payload: &str,
    tolerance: Tolerance,
) -> Verdict<bool> {
    let entry = Entry::new(id, Some(parent.to_owned()), "message", Payload::from(payload));
    let call =
        Call::Commit { session: "s1".to_owned(), writes: vec![entry.into()], expected_seq: None };
    Ok(driver.call(&format!("commit s1 {id}(payload={payload})"), &call, tolerance)?.is_ok())
}

/// Commits the payload between two ordinary entries, and says whether it was accepted.
fn try_payload(cx: &Context, payload: &str, tolerance: Tolerance) -> Verdict<bool> {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e1")?;
    let accepted = commit(&mut driver, "e2", "e1", payload, tolerance)?;
    driver.steps("commit s1 e3")?;
    driver.conclude()?;
    Ok(accepted)
}

fn required(cx: &Context, payloads: &[&str]) -> Verdict {
    payloads.iter().try_for_each(|payload| try_payload(cx, payload, Tolerance::Strict).map(drop))
}

fn awkward(cx: &Context, payloads: &[impl AsRef<str>]) -> Verdict {
    let mut kept = 0;
    for payload in payloads {
        kept += usize::from(try_payload(cx, payload.as_ref(), Tolerance::AnyError)?);
    }
    cx.run.remark(format!("{kept} kept, {} refused", payloads.len() - kept));
    Ok(())
}

fn ordinary(cx: &Context) -> Verdict {
    required(cx, ORDINARY)?;
    required(cx, &[&long_text(200_000)])
}

fn verbatim(cx: &Context) -> Verdict {
    required(cx, SPELLINGS)?;
    awkward(cx, AMBIGUOUS)
}

fn last(cx: &Context) -> Verdict {
    let long = [nested(200), nested(1_100), long_text(70_000), long_text(1 << 20)];
    let listed = [ORDINARY, NUL, LINE_BREAKS, SURROGATES, LOOKALIKES, UNICODE, FALSY, SCALARS];
    let listed = listed.into_iter().chain([EXACT_NUMBERS, MARKERS]).flatten().copied();
    let (mut kept, mut failed_anywhere) = (0, None);
    for payload in listed.chain(long.iter().map(String::as_str)) {
        match try_as_last(cx, payload) {
            Ok(accepted) => kept += usize::from(accepted),
            // One fault then fails one rule: that of the payload's own kind.
            Err(stop @ Stop::Fail(_))
                if stop.breakdown().is_none()
                    && try_payload(cx, payload, Tolerance::AnyError).is_err() =>
            {
                failed_anywhere = Some(stop);
            }
            Err(stop) => return Err(stop),
        }
    }
    if kept == 0 {
        return Err(
            failed_anywhere.unwrap_or_else(|| Stop::unexercised("every payload was refused"))
        );
    }
    cx.run.remark(format!("{kept} kept"));
    Ok(())
}

/// Leaves the payload last at two reconnects. A commit comes first after one, and a read after the other.
fn try_as_last(cx: &Context, payload: &str) -> Verdict<bool> {
    let mut driver = cx.fast_driver()?;
    driver.steps("create s1\ncommit s1 e1")?;
    if !commit(&mut driver, "e2", "e1", payload, Tolerance::AnyError)? {
        return Ok(false);
    }
    driver.steps("reconnect\ncommit s1 e3(parent=e2)")?;
    driver.audit()?;
    if commit(&mut driver, "e4", "e3", payload, Tolerance::AnyError)? {
        driver.steps("reconnect\nentries s1\ncommit s1 e5(parent=e4)")?;
    }
    driver.conclude()?;
    Ok(true)
}

fn floats(cx: &Context) -> Verdict {
    let mut rng = cx.run.rng();
    let random: Vec<_> =
        (0..300).map(|_| format!("{:e}", rng.f64() * 10_f64.powi(rng.i32(-12..12)))).collect();
    let payloads = [
        r#"{"n":[0.1,0.30000000000000004,1.0000000000000002,123456.78901234567,16777217]}"#
            .to_owned(),
        r#"{"n":[9007199254740991,-9007199254740991,4294967296,1e21]}"#.to_owned(),
        r#"{"n":[1.7976931348623157e308,2.2250738585072014e-308,5e-324]}"#.to_owned(),
        format!(r#"{{"n":[{}]}}"#, random.join(",")),
    ];
    awkward(cx, &payloads)
}

fn as_entry(number: usize, payload: &str) -> String {
    format!("p{number}(payload={payload})")
}

/// Commits each payload as `write` words it, and then takes the `copying` steps until one fails.
fn by_another_path(cx: &Context, write: fn(usize, &str) -> String, copying: &[&str]) -> Verdict {
    let mut exercised = false;
    for table in
        [ORDINARY, NUL, LINE_BREAKS, SURROGATES, LOOKALIKES, UNICODE, FALSY, SCALARS, MARKERS]
    {
        let mut driver = cx.fast_driver()?;
        driver.steps("create s1\ncommit s1 e1")?;
        let mut accepted = false;
        for (number, payload) in table.iter().enumerate() {
            accepted |=
                driver.step(format!("commit s1 {} -> any", write(number, payload)))?.is_ok();
            driver.audit()?;
        }
        for step in copying {
            if driver.step(format!("{step} -> any"))?.is_err() {
                accepted = false;
                break;
            }
        }
        exercised |= accepted;
        driver.conclude()?;
    }
    if exercised { Ok(()) } else { Err(Stop::unexercised("even ordinary payloads were refused")) }
}
