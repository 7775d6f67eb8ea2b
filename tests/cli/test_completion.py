import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from support import WARPTALLY
from support.processes import warptally


def bash_offers(script, line):
    words = " ".join(f"'{word}'" for word in line.split(" "))
    ask = f"source {script}; COMP_WORDS=({words}); COMP_CWORD={line.count(' ')}"
    ask += '; _warptally; echo "${COMPREPLY[@]}"'
    return subprocess.check_output(["bash", "-c", ask], text=True)


def fish_offers(script, line):
    return subprocess.check_output(
        ["fish", "--no-config", "-c", f"source {script}; complete -C '{line}'"], text=True
    )


def zsh_offers(script, line):
    """zsh completes only at a prompt, so type there, and read the line back."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(
        ["zsh", "-fi"], env=os.environ | {"TERM": "vt100"}, start_new_session=True, **streams
    ) as zsh:
        keys = f"bindkey -e; autoload compinit; compinit -uD; source {script}\n{line}\t\x01echo GOT''=\n"
        os.write(screen, keys.encode())
        shown = ""
        while not re.search("GOT=.*\n", shown) and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096).decode()
        zsh.kill()
    return shown.partition("GOT=")[2]


@pytest.mark.parametrize(
    ("shell", "offers"), [("bash", bash_offers), ("fish", fish_offers), ("zsh", zsh_offers)]
)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("warptally sw", "sweep"),
        ("warptally run --kernel-n", "--kernel-name-base"),
        ("warptally sweep --engine i", "instrument"),
        ("warptally completion f", "fish"),
    ],
)
def test_the_shell_completes_commands_flags_and_choices(tmp_path, monkeypatch, shell, offers, line, expected):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{WARPTALLY.parent}:{os.environ['PATH']}")
    script = tmp_path / "script"
    script.write_text(warptally(tmp_path, "completion", shell).stdout)
    assert expected in offers(script, line)


def test_every_command_has_help_with_examples(tmp_path):
    listing = warptally(tmp_path, "--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = re.findall(r"^  (\w+)", listing, re.M)
    assert {"run", "sweep", "report"} <= set(commands)
    for command in commands:
        result = warptally(tmp_path, "help", command)
        assert result.returncode == 0
        assert f"warptally {command}" in result.stdout.partition("Example")[2], command


def test_the_version_is_printed_and_a_mistyped_command_gets_a_suggestion(tmp_path):
    assert re.fullmatch(r"warptally \d+\.\d+\.\d+\n", warptally(tmp_path, "--version").stdout)
    mistyped = warptally(tmp_path, "swep")
    assert mistyped.returncode == 2
    assert "Did you mean sweep" in mistyped.stderr
