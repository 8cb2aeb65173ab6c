"""A folder of the class's work: who handed in which files, and which of them count."""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.course.answer_sheets import Handed
from workbench.course.notebook_answers import Notebook, last_written, read_notebook
from workbench.database import SUFFIXES
from workbench.errors import InputError

# What Jupyter, browsers, file managers and cloud drives add to the name of a copy.
_COPY = re.compile(r"^Copy of |(?:-Copy\d+|-checkpoint| ?\(\d{1,2}\)|(?: -)? copy(?: \d+)?| \(copy\))+$", re.IGNORECASE)
_NOT_WORK = {*SUFFIXES, ".toml", ".jsonl", ".ini"} - {".sql", ".txt"}


@dataclass(frozen=True)
class _File:
    path: Path
    notebook: Notebook
    is_of_this_lesson: bool = False  # as far as it shows

    @property
    def stem(self) -> str:
        """A browser may save a notebook as `week3.ipynb.json`."""
        return re.sub(r"\.ipynb$", "", self.path.stem, flags=re.IGNORECASE)


def read_submissions(folder: Path, lesson: str, questions: Sequence[str], handed_out: Sequence[Path]) -> list[Handed]:
    """`lesson` is the lesson file's name without its suffix, or a bundled lesson's number."""
    everything = [folder] if folder.is_file() else list(_visible(folder))
    if not any(map(_is_notebook, everything)):
        raise InputError(f"{folder} holds no notebook. Unpack any ZIP file first.")
    work = [path for path in everything if path.is_file() and path.suffix.lower() not in _NOT_WORK]
    files = [_read(path, lesson, questions) for path in work if path.resolve() not in handed_out]
    if any(file.is_of_this_lesson for file in files):
        files = [_unless_of_another_lesson(file) for file in files]
    students = dict(_students(folder if folder.is_dir() else folder.parent, files, lesson))
    # A platform makes a folder for each student, whatever was handed in.
    for path in everything:
        has_work = any(path in each.parents for each in (*handed_out, *(file.path for file in files)))
        if path.parent == folder and path.is_dir() and not has_work and path.name not in students:
            students[path.name] = [_File(path, Notebook(problem=f"The folder {path.name} holds no notebook."))]
    return [
        answer
        for student in sorted(students, key=str.casefold)
        for answer in _answers(student, students[student], len(questions))
    ]


def _visible(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if not any(part.startswith((".", "__", "~$")) for part in path.relative_to(folder).parts):
            yield path


def _is_notebook(path: Path) -> bool:
    return path.is_file() and ".ipynb" in path.name.lower() and path.suffix.lower() in (".ipynb", ".json", ".txt")


def _read(path: Path, lesson: str, questions: Sequence[str]) -> _File:
    if not _is_notebook(path):
        advice = "Unpack it." if path.suffix.lower() == ".zip" else "Ask for the .ipynb file."
        return _File(path, Notebook(problem=f"{path.name} cannot be read as a notebook. {advice}"))
    notebook = read_notebook(path)
    text = _letters(notebook.text)
    has_its_questions = 2 * sum(_letters(question) in text for question in questions) > len(questions)
    return _File(path, notebook, has_its_questions or _key(lesson) in map(_key, notebook.lessons))


def _unless_of_another_lesson(file: _File) -> _File:
    if file.notebook.lessons and not file.is_of_this_lesson:
        return _File(file.path, Notebook(problem=f"{file.path.name} is the notebook of another lesson."))
    return file


def _students(folder: Path, files: list[_File], lesson: str) -> Iterator[tuple[str, list[_File]]]:
    """A student is known by a file's name or by a subfolder's. Other subfolders hold groups of students."""
    loose, subfolders = _split(folder, files)
    by_name, spellings = defaultdict[str, list[_File]](list), dict[str, str]()
    for file in loose:
        # week3.ipynb and week3 (1).ipynb are two students' files that were saved to one folder.
        names_nobody = _key(file.stem) == _key(lesson)
        name = file.stem if names_nobody else _original(file.stem)
        by_name[spellings.setdefault(name.casefold(), name)].append(file)
    for subfolder, own in subfolders.items():
        if _is_one_students(subfolder, own, lesson):
            by_name[spellings.setdefault(subfolder.name.casefold(), subfolder.name)] += own
        else:
            yield from ((f"{subfolder.name}/{name}", theirs) for name, theirs in _students(subfolder, own, lesson))
    for name, own in by_name.items():
        if _key(name) != _key(lesson) or any(file.notebook.answered for file in own) or len(own) == len(files):
            yield name, own  # and otherwise it is the blank notebook that was handed out


def _is_one_students(folder: Path, files: list[_File], lesson: str) -> bool:
    loose, subfolders = _split(folder, files)
    if not any(file.notebook.answered for file in loose):
        return len(subfolders) < 2 and all(_is_one_students(*each, lesson) for each in subfolders.items())
    if any(_key(file.stem) == _key(lesson) and file.notebook.answered for file in loose):
        return True
    # week3, week3_final and Untitled are one student's. ada and ben are two students'.
    names = {_key(file.stem) for file in files if file.notebook.answered and not file.stem.startswith("Untitled")}
    shortest = min(names, key=len, default="")
    return all(re.match(rf"{re.escape(shortest)}(?![^\W_])", name) for name in names)


def _split(folder: Path, files: list[_File]) -> tuple[list[_File], dict[Path, list[_File]]]:
    """The files that lie in the folder itself, and those under each subfolder."""
    subfolders = defaultdict[Path, list[_File]](list)
    for file in files:
        if file.path.parent != folder:
            subfolders[folder / file.path.relative_to(folder).parts[0]].append(file)
    return [file for file in files if file.path.parent == folder], subfolders


def _answers(student: str, files: list[_File], exercises: int) -> Iterator[Handed]:
    """The notebook with the most answers counts, an original before its copy. The others fill in its blanks."""
    answering = [file for file in files if file.notebook.answered]
    counted = [file for file in answering if file.is_of_this_lesson] or answering
    counted.sort(key=lambda file: (-file.notebook.answered, len(str(file.path))))
    problem = ""
    if not counted:
        problem = max(files, key=lambda file: (_is_notebook(file.path), bool(file.notebook.problem))).notebook.problem
        if problem:
            print(f"{student}: {problem}", file=sys.stderr)
    differing = []
    for number in range(1, exercises + 1):
        attempts = [file.notebook.answers[number] for file in reversed(counted) if number in file.notebook.answers]
        if len({str(each.answer).strip() for each in attempts if each.answer} - {""}) > 1:
            differing.append(str(number))
        if attempts:
            attempt = last_written(attempts)
            yield Handed(student, number, attempt.answer, attempt.problem)
        else:
            yield Handed(student, number, None, problem)
    if differing:
        said = f"{student}: the notebooks differ in exercise {', '.join(differing)}. The first with an answer counts:"
        print(said, ", ".join(file.path.name for file in counted), file=sys.stderr)


def _original(name: str) -> str:
    return _COPY.sub("", name) or name


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", _original(name)).casefold()


def _letters(text: str) -> str:
    """A question's words, whatever was done to escape its signs."""
    return re.sub(r"</?span>|&lt;|[\W_]", "", text)
