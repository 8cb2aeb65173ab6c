import ipywidgets
import pytest

import workbench as wb
from tests.widgets.acting import do, text_of


def test_steps_are_edited_alone_and_a_deletion_can_be_undone(books):
    editor, heard = wb.StepEditor(["One.", wb.Step("Two.", [("book", "yeer")])], books), []
    editor.observe(heard.append, "value")
    do(editor, "mend_column", "1 book.yeer", step_0="First.")
    do(editor, "move", "1 -1")
    edited = (wb.Step("Two.", [("book", "year")]), wb.Step("First."))
    assert editor.value == edited and len(heard) == 3 and "Continue from here" not in editor.html
    do(editor, "delete", 1)
    assert editor.value == edited[1:]
    do(editor, "take_back")
    assert editor.value == edited
    with pytest.raises(wb.WorkbenchError, match="list of steps"):
        editor.value = "One."


def test_an_editor_drives_a_tree(books):
    editor, tree = wb.SqlEditor(db=books.path), wb.TreeView(other="SELECT title FROM book")
    ipywidgets.dlink((editor, "value"), (tree, "value"))
    assert "author_id" in editor.html and "no SQL to draw" in text_of(tree)
    do(editor, sql="SELECT title FROM book WHERE year > 2000")
    assert "Where" in text_of(tree) and "wb-absent" in tree.html
    editor.value = None  # an answer without SQL
    assert tree.value == ""


def test_a_picker_gives_back_the_functions_that_it_was_given():
    def mine(task, model):
        return None

    first, second = (lambda task, model: "SELECT 1"), (lambda task, model: "SELECT 2")
    picker = wb.MethodPicker("cot", [mine, first, second])
    for key, method in [("mine", mine), ("lambda 1", first), ("lambda 2", second), ("qdecomp", "qdecomp")]:
        do(picker, method=key)
        assert picker.value == method
    picker.value = wb.methods.standard
    assert picker.html.count("<option") == len(wb.methods.METHODS) + 3
    assert 'value="standard" selected' in picker.html
