//! The private parsers, for the targets in `fuzz/`. It exists only under `cfg(fuzzing)`.

use crate::layer::Call;
use crate::model::{Fidelity, Hazards, Mismatch, Model, Tolerance, diff};
use crate::spec::{Action, Memory, Step};
use crate::wire::message::{self, Envelope, Greeting};
use crate::{Backend, Capability, Claims, Durability, Payload};

/// Reads a spec, and plays its calls on a correct store, which the model must never accuse.
pub fn spec(text: &str, store: &dyn Backend) {
    let mut rules = Vec::new();
    if let Err(mistake) = crate::spec::extend(&mut rules, "f", text) {
        return assert!(mistake.starts_with("f:"), "{mistake}");
    }
    for block in rules.iter().flat_map(|rule| &rule.blocks) {
        let mut repo = store.connect(&crate::Place::new("", "")).expect("it connects");
        let (mut model, mut memory) = (Model::new(store.claims()), Memory::default());
        for (_, step) in block {
            let Ok(Action::Call(call)) = step.resolve(&mut memory, &model) else { continue };
            if matches!(call, Call::Locate { .. }) {
                continue;
            }
            let result = call.apply(&mut *repo);
            let _ = step.expected.as_ref().map(|it| it.check(&result, &store.claims()));
            let judged = model.observe(&call, &result, Tolerance::Strict);
            assert!(judged.is_ok(), "`{}` gave {result:?}: {judged:?}", step.text());
            result.iter().for_each(|reply| memory.remember(&call, reply));
        }
    }
}

/// Reads lines as requests to a store, and then as answers to the harness.
pub fn protocol(input: &[u8], store: &dyn Backend) {
    let mut output = Vec::new();
    crate::wire::answer_all(store, input, &mut output).expect("memory does not fail");
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        serde_json::from_slice::<serde::de::IgnoredAny>(line).expect("a response is one line");
    }
    let claims = Claims::new(Durability::Power).with(Capability::ALL.iter().copied());
    let steps = "create s\ncommit s e set(a b 1)\nentries s\nlist\nvalues s a\nusage s\ntotals s\n\
                 elements s a b\nprojection s a\nalarm s\nentry s e\nfork s t\nimport s e\nscan s";
    let calls = steps.lines().filter_map(|step| match Step::parse(step).ok()??.outline() {
        Ok(Action::Call(call)) => Some(call),
        _ => None,
    });
    let calls: Vec<_> = calls.collect();
    let mut model = Model::new(claims.clone());
    for line in input.split(|byte| *byte == b'\n') {
        let _ = serde_json::from_slice::<Envelope>(line);
        let _ = message::result::<Greeting>(line).map(|greeting| greeting.claims());
        for call in &calls {
            if let Ok(reply) = message::decode_reply(call, &claims, line)
                && let Err(Mismatch::Rows { expected, actual }) =
                    model.observe(call, &Ok(reply), Tolerance::Strict)
            {
                diff(&expected, &actual, &claims);
            }
        }
    }
}

/// Whether two payloads are equal as doubles, and exactly. None if either has no one value.
pub fn payloads_equal(left: &str, right: &str) -> Option<[bool; 2]> {
    let (left, right) = (Payload::from(left), Payload::from(right));
    let verdicts = [Fidelity::Doubles, Fidelity::ExactNumbers].map(|it| it.equal(&left, &right));
    (!Hazards::of(&left).ambiguous && !Hazards::of(&right).ambiguous).then_some(verdicts)
}
