"""Calls that failed or never ran, in the dialects that have no error flag."""

import pytest

from longthread.core.actions import FileAction, Write
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import Call, Result
from longthread.core.tool_calls import understand

WRITE = "write", {"path": "updated.py", "content": "NEW = 2"}
EDIT = "edit", {"path": "updated.py", "oldText": "OLD = 1", "newText": "NEW = 2"}
WRONG_EDIT = "edit", {"path": "updated.py", "oldText": "OTHER = 1", "newText": "NEW = 2"}
READ = "read", {"path": "updated.py"}
PATCH = "apply_patch", {"input": "*** Begin Patch\n*** Update File: updated.py\n@@\n-OLD = 1\n+NEW = 2\n*** End Patch"}
OLD, NEW, UNKNOWN = ["OLD = 1"], ["NEW = 2"], []


@pytest.mark.parametrize(
    ("call", "output", "known"),
    [
        (WRITE, "Successfully wrote 7 bytes to updated.py", NEW),
        (WRITE, "File created successfully at: /p/updated.py", NEW),
        (WRITE, "EROFS: read-only file system, open 'updated.py'", UNKNOWN),
        (WRITE, "A hook stopped the write to updated.py", UNKNOWN),
        (WRITE, "Nothing was written.", UNKNOWN),
        (WRITE, "No result provided", UNKNOWN),
        (WRITE, "Skipped due to queued user message.", OLD),
        (WRITE, "The user doesn't want to proceed with this tool use.", OLD),
        (EDIT, "Edit applied successfully.\n\nLSP errors detected in this file", NEW),
        (EDIT, "Tool call was not executed because the assistant ended its turn", OLD),
        (EDIT, "Found 2 occurrences of the text in updated.py.", OLD),
        (EDIT, "Could not find the exact text in updated.py.", UNKNOWN),
        (EDIT, "<tool_use_error>File has been modified since read</tool_use_error>", UNKNOWN),
        (EDIT, "It has been updated. (note: the file had been modified on disk since you last read it)", UNKNOWN),
        (WRONG_EDIT, "Could not find the exact text in updated.py.", OLD),
        (READ, "Skipped due to queued user message.", OLD),
        (READ, "[Tool execution was interrupted]", OLD),
        (READ, "ENOENT: no such file or directory, access 'updated.py'", UNKNOWN),
        (PATCH, "Success. Updated the following files:\nM updated.py", NEW),
        (PATCH, "The sandbox is read-only", UNKNOWN),
        (PATCH, "apply_patch verification failed: Failed to find expected lines in /p/updated.py:\nOLD = 1", UNKNOWN),
    ],
)
def test_what_is_known_of_a_file_afterwards(call, output, known):
    files = WorkingSet()
    for action in [Write("updated.py", "OLD = 1"), *understand(Call("1", *call), Result("1", output))]:
        if isinstance(action, FileAction):
            files.apply(action, 1, "/p")
    assert [excerpt.text for file in files.files.values() for excerpt in file.excerpts] == known
