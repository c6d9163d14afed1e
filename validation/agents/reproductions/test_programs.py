"""Each test passes while the programs that it names have the fault."""

import re
import time

import pytest
from conftest import STRACE


def on(*names):
    return pytest.mark.parametrize("name", names)


def has(output, message):
    return re.search(rf'User: "?{message}', output) is not None


def is_silent(program):
    # The folder is named after the test.
    errors = re.sub(r"\S*/\S*", "", program.errors)
    return not re.search("corrupt|damage|malformed|skipp|pars|record|persist", errors, re.I)


def two_turns(program):
    program.start("apple !call")
    assert has(program.resume("banana"), "apple")


def start_of_record(program, text):
    stored = program.log.read_bytes()
    return stored.rfind(b"\n", 0, stored.index(text)) + 1


@on("pi", "qwen")
def test_a_damaged_record_drops_the_history_before_it(program):
    two_turns(program)
    # The first turn's last reply.
    program.zero(start_of_record(program, b"System: You"))
    output = program.resume("cherry")
    assert (has(output, "apple"), has(output, "banana")) == (False, True)
    assert is_silent(program)


@on("kimi")
def test_a_damaged_record_drops_the_history_after_it(program):
    two_turns(program)
    program.zero(start_of_record(program, b"Two calls"))
    assert not has(program.resume("cherry"), "banana")
    assert is_silent(program)


@on("codex", "gemini")
def test_a_damaged_record_is_skipped_in_silence(program):
    two_turns(program)
    program.zero(start_of_record(program, b"banana"))
    output = program.resume("cherry")
    assert (has(output, "apple"), has(output, "banana")) == (True, False)
    assert is_silent(program)


@on("pi", "codex")
def test_a_damaged_head_starts_a_new_session_in_silence(program):
    program.start("apple")
    program.zero(0)
    assert not has(program.resume("banana"), "apple")
    assert is_silent(program)


@on("qwen")
def test_a_damaged_head_loses_the_first_message_in_silence(program):
    program.start("apple")
    program.zero(0)
    assert not has(program.resume("banana"), "apple")
    assert is_silent(program)


@on("gemini")
def test_a_session_with_a_damaged_head_is_deleted(program):
    program.start("apple")
    program.zero(0)
    log = program.log
    assert not has(program.resume("banana"), "apple")
    assert not log.exists()
    assert not any(b"apple" in it.read_bytes() for it in program.home.rglob("*") if it.is_file())


@on("kimi", "qwen")
def test_the_turn_after_a_torn_record_is_lost(program, name):
    program.start("apple")
    # Kimi Code repairs a longer cut, and misses one of the line break alone.
    cut = 1 if name == "kimi" else 20
    program.log.write_bytes(program.log.read_bytes()[:-cut])
    assert has(program.resume("cherry"), "apple")
    assert not has(program.resume("damson"), "cherry")


@on("gemini")
def test_a_message_with_a_line_separator_is_lost(program):
    program.start("apple")
    assert has(program.resume("banana \u2028 split"), "banana")
    output = program.resume("cherry")
    assert (has(output, "apple"), has(output, "banana")) == (True, False)


@on("codex", "gemini", "kimi", "qwen")
def test_a_turn_that_could_not_be_stored_runs_its_tool_and_exits_with_0(program):
    program.start("apple")
    (program.work / "tool.sh").write_text(": >effect\n")
    program.resume("banana !run", *program.with_writes("error=ENOSPC"))
    assert (program.work / "effect").exists()
    output = program.resume("cherry")
    assert has(output, "apple")
    assert "tool.sh" not in output


@on("kimi", "qwen")
def test_a_tool_runs_before_its_call_is_stored(program):
    program.start("apple")
    program.kill(program.hold_in_tool("banana !run", *program.with_writes("delay_enter=3s")))
    output = program.resume("cherry")
    assert has(output, "apple")
    assert "tool.sh" not in output


@on("codex")
def test_a_call_that_ran_is_told_as_aborted(program):
    program.start("apple")
    program.kill(program.hold_in_tool("banana !run"))
    assert "_run gave aborted\n" in program.resume("cherry")


@on("pi", "gemini")
def test_a_finished_result_waits_for_the_other_calls(program):
    program.start("apple")
    turn = program.hold_in_tool("banana !both")
    # Nothing happens that could be waited for: the test is that the result is not written.
    time.sleep(3)
    assert (program.work / "effect").exists()
    program.kill(turn)
    output = program.resume("cherry")
    assert "_quick gave" in output
    assert "FINISHED" not in output


@on("pi", "kimi")
def test_a_second_process_loses_a_turn(program):
    program.start("apple")
    first = program.hold_in_tool("banana !run")
    program.resume("cherry")
    program.release()
    assert "tool output" in program.acknowledged(first)
    output = program.resume("damson")
    assert not (has(output, "cherry") and "tool output" in output)


@on("gemini")
def test_a_second_process_leaves_a_history_that_is_refused(program):
    program.start("apple")
    first = program.hold_in_tool("banana !run")
    program.resume("cherry")
    program.release()
    program.acknowledged(first)
    _, errors = program.spawn("resume", "damson").communicate()
    assert "does not follow its call" in errors


@on("gemini")
def test_a_damaged_call_leaves_a_history_that_is_refused(program):
    program.start("apple !call")
    # The call is stored before it runs, and again with its result.
    for copy in re.finditer(b'"toolCalls"', program.log.read_bytes()):
        program.zero(copy.start())
    _, errors = program.spawn("resume", "banana").communicate()
    assert "does not follow its call" in errors


@on("pi", "codex", "gemini")
def test_the_log_is_never_synced(program):
    trace = program.work.parent / "trace"
    program.start("apple", *STRACE, "-y", f"-o{trace}", "--trace=write,fsync,fdatasync")
    calls = re.findall(rf"(\w+)\(\d+<{re.escape(str(program.log))}", trace.read_text())
    assert set(calls) == {"write"}
