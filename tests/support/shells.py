"""Interactive shells on a terminal, to press Tab in."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

from support.tools import PREFIX, absent, program, write

# Ctrl-T shows the line as it stands, and clears it.
BASH = r"""PS1=
bind 'set show-all-if-ambiguous on'
bind 'set page-completions off'
bind 'set enable-bracketed-paste off'
show() { printf '<<%s>>' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH = r"""PS1= LISTMAX=1000
bindkey -e
unsetopt list_ambiguous
show() { print -rn -- "<<$BUFFER>>"; BUFFER= }
zle -N show
bindkey '^T' show
"""
LOADER = "/usr/share/bash-completion/bash_completion"


class Shell:
    def __init__(self, command, home):
        self.terminal, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 500, 200, 0, 0))
        self.process = subprocess.Popen(
            command,
            **dict.fromkeys(("stdin", "stdout", "stderr"), other_end),
            start_new_session=True,
            env={
                "PATH": f"{PREFIX / 'bin'}:{os.environ['PATH']}",
                "HOME": str(home),
                "TERM": "vt100",
                "LANG": "C.UTF-8",
                "INPUTRC": "/dev/null",
            },
        )
        os.close(other_end)
        self.read_until(b"ready")
        self.type("")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def read_until(self, end):
        screen = b""
        while end not in screen:
            assert select.select([self.terminal], [], [], 60)[0], screen
            screen += os.read(self.terminal, 65536)
        return re.sub(r"\x1b\[[\d;?]*\w|\0", " ", screen.decode(errors="replace"))

    def type(self, keys):
        os.write(self.terminal, f"{keys}\x14".encode())
        return re.search(r"(.*)<<(.*)>>", self.read_until(b">>"), re.S).groups()

    def completed(self, line):
        """The line after one press of Tab."""
        return self.type(f"{line}\t")[1]

    def listed(self, line):
        """The words on the screen after one press of Tab."""
        return set(self.type(f"{line}\t")[0].split())


def bash(home, installed):
    """With the installed file, which bash-completion finds, or with the tool's output alone."""
    if installed and not os.path.exists(LOADER):
        absent("bash-completion is not installed")
    loading = f"XDG_DATA_DIRS='{PREFIX}/share'; source {LOADER}"
    loading = loading if installed else "source <(fatbin completion bash); set -u"
    script = write(home / "bashrc", f"{BASH}{loading}\necho ready\n")
    return Shell([program("bash"), "--noprofile", "--rcfile", script, "-i"], home)


def zsh(home, installed):
    loading = "autoload -U compinit; compinit -u -D"
    if installed:
        loading = f"fpath=('{PREFIX}/share/zsh/site-functions' $fpath); {loading}"
    else:
        loading += "; source <(fatbin completion zsh)"
    write(home / ".zshrc", f"{ZSH}{loading}\necho ready\n")
    return Shell([program("zsh"), "--no-globalrcs", "-i"], home)
