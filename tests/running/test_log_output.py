"""The log, when standard output is a pipe."""

import json
import logging
import os
import select
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from msgspec import Struct

from rbs_core.model.settings import LogLevel
from rbs_core.telemetry import log_output
from rbs_core.telemetry.log_output import MAX_WAITING_LINES, LogOutput
from tests.support.waiting import PATIENCE, eventually


class Line(Struct):
    writer: int
    number: int
    text: str = ""


@contextmanager
def piped_stdout():
    """Gives the end to read from."""
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as reader, open(write_end, "w") as writer, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", writer)
        yield reader


@pytest.mark.parametrize(("writers", "longest"), [(1, 3 * select.PIPE_BUF), (3, select.PIPE_BUF - 100)])
def test_lines_stay_whole_and_in_order(writers, longest):
    texts = ["x" * (longest if number % 50 == 0 else number % 200) for number in range(2000)]
    with piped_stdout() as pipe:
        outputs = [LogOutput(LogLevel.INFO) for _ in range(writers)]
        for start in range(0, len(texts), 40):
            for writer, output in enumerate(outputs):
                output.write([Line(writer, number, texts[number]) for number in range(start, start + 40)])
        lines = [json.loads(pipe.readline()) for _ in range(writers * len(texts))]
        for output in outputs:
            output.close()

    for writer in range(writers):
        assert [(line["number"], line["text"]) for line in lines if line["writer"] == writer] == list(enumerate(texts))


def test_every_line_that_a_stalled_reader_costs_is_counted(monkeypatch):
    with ThreadPoolExecutor(1) as pool, piped_stdout() as pipe, closing(LogOutput(LogLevel.INFO)) as output:
        monkeypatch.setattr(logging.getLogger(log_output.__name__), "handlers", [output])
        output.write([Line(0, 0, "more than a pipe holds" * 100_000)])
        eventually(lambda: select.select([pipe], [], [], 0)[0])
        output.write([Line(0, 1)] * (MAX_WAITING_LINES + 10))
        output.write([Line(0, 2)] * 7)
        notice = pool.submit(next, (line for line in pipe if b"Dropped" in line), b"").result(PATIENCE)

    assert b"Dropped 7 log lines" in notice
