"""The pieces of HTML that results are made of in a notebook."""

from html import escape

from gpuadd._display.canvas import Diagram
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
