"""Scheduled upkeep of a project's memories, notes and docs: a durable queue of items, each decided on its own.

A task is a module in `tasks/` with one subclass of `Task`, its instructions in a `.txt` file of the same name, and a
line in `table.py`. `tasks/classify_memories.py` is the shortest. Each run makes one instance and calls, in this order:

    items()            What there is to do, most urgent first. It only reads, since `--dry-run` ends here. It may set
                       `self.scope` and read `self.cursor`. An item has a key, by which the model names it, and a stamp
                       of all that its decision depends on. `self.fresh(items)` drops those decided under that stamp.
    settle(items)      Optional. Decide what code can, and catch any `Refusal`. If nothing is left, no model is called.
    next_batch(...)    Optional. Which of the waiting items go together; by default the first.
    describe(item)     An item's text in the prompt. `preface(batch)` may put shared text before them.
    tools()            Methods for the model, each of which commits one decision; see `background.llm`. Reading
                       tools for `self.tree` are added unless `reads_repository` is false. A batch is finished when each
                       of its items is decided, so "nothing to change" needs a tool too.
    finish(result)     Optional, however the batches ended. The place for `self.move_cursor(...)`.

Code and tools alike decide in one way::

    memory = self.subject(id)                    # refuses an id that is outside the batch, or decided
    with self.decide(id) as decision:            # one transaction, for one item or several
        decision.change(replace(memory, ...), reason)             # a new or changed memory
        save_primer(decision.connection, ...)                     # anything else, and then:
        decision.record("added primer 3", reason, way_back=...)   # shown, and given to `undo` by `dream --undo`

The store is locked inside `decide`, so read files first and write only through `decision.connection`. A `UserError`
there rolls back and reaches the model as a refusal. On `ChangedMeanwhile` the user's edit stands and the item is done.
`evidence.checked` tests a model's quotations, and `default_branch.landed_tree` gives the code that holds for everyone.

Time, batch sizes, retries, the lease, the schedule and the report are not a task's concern.
"""
