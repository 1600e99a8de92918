"""How results are shown: tables, SVG pictures, HTML and progress bars."""
