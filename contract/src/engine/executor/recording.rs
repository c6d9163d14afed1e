//! Recording a plan's file calls, with a mark for each request and each answer.

use std::sync::atomic::Ordering;

use sessionproof_faults::{Call, CallKind, NotMeasured, Recorder};

use super::state::Executor;
use crate::engine::recorded::{Recorded, Stage};
use crate::engine::storage::storage;
use crate::harness::Verdict;
use crate::history::{Outcome, Request};
use crate::scenario::Effect;

impl Executor<'_> {
    pub(super) fn record(&mut self) -> Verdict {
        self.end_the_recording();
        self.driver.known.model.expect_crashes();
        let link = &mut self.driver.link;
        if !self.is_traced {
            return Ok(());
        }
        let tap = storage(link.cx).record(link.cx, &link.scratch, self.options.records_reads)?;
        if !link.is_connected() {
            link.transport = tap.transport.clone();
            if self.position > 0 && link.history.steps() > 0 {
                link.history.note("disconnected; all that is on the disk so far counts as synced");
            }
        }
        self.tap = Some((tap, Vec::new()));
        Ok(())
    }

    /// The latest recording, which this ends.
    pub fn take_the_recording(&mut self) -> Option<Result<Recorded, NotMeasured>> {
        self.end_the_recording();
        self.recorded.take()
    }

    pub(super) fn end_the_recording(&mut self) {
        let Some((tap, stages)) = self.tap.take() else { return };
        let link = &self.driver.link;
        let server_budget = storage(link.cx).server_budget(link.cx);
        // A server that is known to get the requests, and writes nothing, keeps nothing.
        let recording =
            match (server_budget.map(|_| tap.recorder.snapshot()), tap.recorder.finish()) {
                (Some(unchanged), Err(NotMeasured::NoActivity)) => unchanged,
                (_, finished) => finished,
            };
        if recording.as_ref().is_ok_and(|it| it.maps_files()) {
            link.cx.store.keep_out_of_process();
        }
        tap.suffered_faults.fetch_or(self.is_excused, Ordering::SeqCst);
        self.refused_call = tap.recorder.refused().filter(|_| !self.is_excused);
        self.recorded = Some(recording.map(|recording| Recorded {
            recording,
            stages,
            server_budget,
            history: link.history.clone(),
            scratch: link.scratch.clone(),
            kill_writer: tap.kill_writer,
        }));
    }

    pub(super) fn recorder(&self) -> Option<&Recorder> {
        self.tap.as_ref().map(|(tap, _)| &tap.recorder)
    }

    pub(super) fn mark_request(&mut self, text: &str, request: Request) {
        let Some(recorder) = self.recorder() else { return };
        // On a fast disk, a sync would finish before an answer that does not wait for it.
        // That wait ends when the process rests, which a server never does.
        let is_server = self.driver.link.scratch.server.is_some();
        recorder.slow_disk(self.is_judged && self.is_disk_slow && !is_server);
        self.mark(text.to_owned(), request, None, None);
    }

    pub(super) fn mark_answer(&mut self, outcome: Outcome) {
        if let Some(asked) = self.tap.as_ref().and_then(|(_, stages)| stages.last()) {
            self.mark(asked.text.clone(), asked.request.clone(), Some(outcome), None);
        }
    }

    /// Comes after the answer to the turn that had the effect, and before that is marked.
    pub(super) fn mark_effect(&mut self, effect: &Effect) {
        if let Some(turn) = self.tap.as_ref().and_then(|(_, stages)| stages.last()) {
            self.mark(turn.text.clone(), Request::Other, None, Some(effect.clone()));
        }
    }

    fn mark(
        &mut self,
        text: String,
        request: Request,
        outcome: Option<Outcome>,
        effect: Option<Effect>,
    ) {
        let Some((tap, stages)) = &mut self.tap else { return };
        let mut known = self.driver.known.clone();
        if let (Some(call), None) = (request.call(), outcome) {
            known.model.interrupted(call);
            known.touched.note(call);
        }
        let mark = match (&effect, outcome) {
            (Some(_), _) => Recorder::mark_output,
            (None, Some(_)) => Recorder::mark_reply,
            (None, None) => Recorder::mark,
        };
        mark(&tap.recorder, stages.len() as u64);
        let (step, judged, happened) =
            (self.position, self.is_judged, self.driver.link.history.len());
        stages.push(Stage { step, judged, text, request, outcome, effect, known, happened });
    }

    /// Whether a fault struck the removal of a name that the store had just made. That is how a lock
    /// file is released, and no store can do it on a disk that refuses.
    pub(super) fn has_kept_its_lock_file(&self) -> bool {
        let Some(Ok(Recorded { recording, .. })) = &self.recorded else { return false };
        let removes = |call: &&Call| matches!(call.kind(), CallKind::Unlink | CallKind::Rename);
        let makes = |call: &&Call| {
            matches!(call.kind(), CallKind::Create | CallKind::Mkdir | CallKind::Link)
        };
        let made: Vec<_> =
            recording.calls().filter(makes).map(|it| it.target().unwrap_or(it.path())).collect();
        let failed = || recording.calls().filter(|call| call.injected().is_some());
        // Such a lock may also be read, to see that it is still one's own.
        let reads = |call: &&Call| call.kind() == CallKind::Read;
        failed().filter(|it| removes(it) || reads(it)).any(|call| made.contains(&call.path()))
    }
}
