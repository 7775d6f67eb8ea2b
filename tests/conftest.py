"""Programs inherit ignored signals, and a shell ignores these in a job that it puts in the background."""

import signal

for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGQUIT, signal.SIG_DFL)):
    signal.signal(number, handler)
