"""Turn charts into PNG and PDF files."""


def warm_up() -> None:
    """Start the renderer, so that it is ready when the first picture is due."""
