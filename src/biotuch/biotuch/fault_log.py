"""Where the traceback of an unexpected error goes, so that the user sees one line and a report can have it all."""

import tempfile
import time
import traceback


def logged_fault(error: Exception) -> str:
    """Writes the log, and returns the line. If the log cannot be written, the traceback follows the line."""
    from platformdirs import user_log_path

    line, text = f"a fault in BioTUCH, please report it: {error!r}", "".join(traceback.format_exception(error))
    try:
        folder, prefix = user_log_path("biotuch", ensure_exists=True), time.strftime("%Y%m%d_%H%M%S_")
        with tempfile.NamedTemporaryFile(
            "w", errors="replace", dir=folder, prefix=prefix, suffix=".log", delete=False
        ) as file:
            file.write(text)
    except OSError:
        return f"{line}\n{text}"
    return f"{line}. Its traceback is in '{file.name}'"
