"""The pieces of HTML that results are made of in a notebook."""

from html import escape

from gpuadd._display.canvas import CROSS, TICK, Diagram
from gpuadd._display.text import printable


def preformatted(text: str, is_boxed: bool = False) -> str:
    style = "margin: 0.6em 0 0.2em; white-space: pre-wrap; font-family: monospace"
    box = "; padding: 0.4em 0.7em; border: 1px solid #8b949e" if is_boxed else ""
    return f'<pre style="{style}{box}">{escape(text)}</pre>'


def picture(diagram: Diagram) -> str:
    return f'<div style="margin-top: 0.6em">{diagram._repr_html_()}</div>'


def container(title: str, body: str) -> str:
    """Wraps a result. The classes stop a notebook from typesetting text between dollar signs."""
    heading = f"<b>{escape(printable(title))}</b>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{body}</div>'


def verdict(ok: bool, title: str, body: str) -> str:
    """Wraps a result that passes or fails. The mark and the frame's shape say which, in any theme.

    A pass has a tick and a thin, round frame. A failure has a cross and a heavy, square one.
    """
    mark, border = (TICK, "1px solid #2da44e") if ok else (CROSS, "4px solid #e5484d")
    shape = f"border: {border}; border-radius: {14 if ok else 0}px"
    style = f"{shape}; max-width: 60em; margin: 0.3em 0; padding: 0.5em 0.9em"
    return f'<div style="{style}">{container(f"{mark} {title}", body)}</div>'
