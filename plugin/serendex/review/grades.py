"""The file of grades: JSON Lines of `text` and `grade`, in which a text's last line counts."""

import json
import os
from pathlib import Path

from serendex.files.rows import FileReader
from serendex_models.errors import InputError, saving
from serendex_models.surprise.grades import check_grades


def read_grades(path: Path, encoding: str = "utf-8") -> dict[str, int]:
    """The grades in a file of any format, by text. What `review` saves is always UTF-8."""
    reader = FileReader(encoding="utf-8" if path.suffix.lower() == ".jsonl" else encoding)
    return check_grades((row["text"], row["grade"]) for row in reader.columns(path, ["text", "grade"]))


class GradeFile:
    """Only ever appended to, so that neither a crash nor a second review can lose a grade."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".jsonl":
            raise InputError(f"grades are saved as JSON Lines; give `grades` a name like {path.stem}.jsonl")
        self.path = path
        with saving(path):  # A file that cannot be written is refused before any grading.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
        saved = path.read_bytes()
        self.grades = read_grades(path) if saved.strip() else {}
        self._is_line_open = bool(saved) and not saved.endswith(b"\n")

    def add(self, text: str, grade: int) -> None:
        line = json.dumps({"text": text, "grade": grade}, ensure_ascii=False)
        with saving(self.path), self.path.open("a", encoding="utf-8", errors="replace") as file:
            file.write("\n" * self._is_line_open + line + "\n")
            file.flush()
            os.fsync(file.fileno())
        self._is_line_open = False
        self.grades[text] = grade
