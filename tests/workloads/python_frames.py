"""Makes NVTX marks from all kinds of frames. For each mark it prints a line of JSON with the stack
as Python itself has it, innermost first."""

import asyncio
import functools
import json
import os
import sys
import threading

import nvtx

printing = threading.Lock()


def row_of(frame):
    code = frame.f_code
    return [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]


def here(name):
    rows = nvtx.mark(name) or [row_of(sys._getframe())]
    frame = sys._getframe(1)
    while frame:
        rows.append(row_of(frame))
        frame = frame.f_back
    with printing:
        print(json.dumps([name, rows]), flush=True)


class Thing:
    here("class body")

    def __init__(self, name):
        here(name)

    def __del__(self):
        here(f"destructor {next(destructions)}")


def numbers():
    for number in range(2):
        here(f"generator {number}")
        yield number


def delegating():
    yield from numbers()


async def task(number):
    await asyncio.sleep(0)
    here(f"task {number}")


async def tasks():
    await asyncio.gather(task(0), task(1))


def descend(depth, name):
    return descend(depth - 1, name) if depth else here(name)


def größe_尺寸_𐐷():
    here("wide name")


def follow(_frame, _event, _argument):
    return follow


def in_thread(number):
    for repeat in range(20):
        here(f"thread {number} {repeat}")


destructions = iter(range(1000))
for number in range(50):  # the interpreter specialises a call that it has made often
    Thing(f"constructor {number}")
list(delegating())
asyncio.run(tasks())
descend(900, "deep")
descend(120, "nearly too deep")
größe_尺寸_𐐷()
sorted([1], key=lambda _: here("called from C"))
functools.partial(
    here,
    "several lines",
)()
[here(f"comprehension {number}") for number in range(2)]
try:
    raise KeyError
except KeyError:
    here("handler")

sys.settrace(follow)
(lambda: here("traced"))()
sys.settrace(None)

for number in range(200):  # each code object is likely to get the address of the one before
    text = "\n" * (number % 7) + f"here('freed {number}')"
    exec(compile(text, f"/made/{number % 3}/\xe9.py", "exec"))
for number in range(5):
    exec(compile("x = 1\n" * 200 + "\n" * number + f"here('moved {number}')", "/made.py", "exec"))
exec("x = 1\n" * 20000 + "here('long module')")

if os.fork() == 0:
    here("forked child")
    os._exit(0)
os.wait()

threads = [threading.Thread(target=in_thread, args=(number,)) for number in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
